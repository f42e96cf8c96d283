// Drops the second half of a double tap or click on a button. The first half changes the page, so the second would land
// on something that the reader has not seen: a grade of the next case, or the next clash.

const DOUBLE_MS = 600;
const DOUBLE_PIXELS = 40;
let first = null;

function isSecond({ target, detail, timeStamp, clientX, clientY }) {
  // A click without `detail` comes from the keyboard, where only a clash needs the pause.
  if (!first || !(detail || target.closest("#clash"))) return false;
  const distance = Math.hypot(clientX - first.clientX, clientY - first.clientY);
  return timeStamp - first.timeStamp < DOUBLE_MS && distance < DOUBLE_PIXELS;
}

function screen(event) {
  if (isSecond(event)) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.type === "click") {
    first = event.target.closest("button:not(.repeats)") && event;
  }
}

// The press would move the focus, even without its click.
for (const type of ["mousedown", "click"]) addEventListener(type, screen, { capture: true });
// Enter clicks a button for as long as it is held.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches("button")) event.preventDefault();
});
