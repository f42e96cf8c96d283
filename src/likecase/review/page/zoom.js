// The enlarged image, which can be dragged, scaled and fitted to the window.

const STEP = 1.5;
const MOST_FITS = 16;
const [frame, image] = ["zoom", "large"].map((id) => document.getElementById(id));
const fitted = () => Math.floor(Math.min(innerWidth, (innerHeight * image.naturalWidth) / image.naturalHeight));

// Keeps the point in the middle of the window where it is.
function resize(width) {
  const before = image.getBoundingClientRect();
  const [x, y] = [innerWidth / 2, innerHeight / 2];
  image.style.minWidth = 0;
  image.style.width = `${Math.min(Math.max(width, fitted()), MOST_FITS * fitted())}px`;
  const after = image.getBoundingClientRect();
  const scale = after.width / before.width;
  frame.scrollBy(after.left + scale * (x - before.left) - x, after.top + scale * (y - before.top) - y);
}

const larger = () => resize(image.width * STEP);
const smaller = () => resize(image.width / STEP);
const fit = () => resize(0);
export const ZOOM_KEYS = { "+": larger, "=": larger, "-": smaller, f: fit, z: () => frame.close() };

export function enlarge(source) {
  image.src = source;
  image.style.minWidth = image.style.width = "";
  frame.showModal();
}

for (const [id, action] of Object.entries({ larger, smaller, fit })) document.getElementById(id).onclick = action;
// A finger needs no help, since it scrolls.
image.onpointerdown = (down) => {
  if (down.pointerType === "touch" || down.button) return;
  const [left, top] = [frame.scrollLeft + down.clientX, frame.scrollTop + down.clientY];
  image.setPointerCapture(down.pointerId);
  image.onpointermove = ({ clientX, clientY }) => frame.scrollTo(left - clientX, top - clientY);
};
image.onlostpointercapture = () => (image.onpointermove = null);
