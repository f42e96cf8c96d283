"""Files that hold more than one picture."""

import base64
import itertools
import tracemalloc

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from likecase.readers.images import tiff
from likecase.readers.images.limits import ImageError, ImageTooLarge
from likecase.readers.images.load import load_image

TISSUE = np.random.default_rng(0).integers(0, 256, (384, 512, 3), dtype=np.uint8)
GREY = TISSUE[..., 0]
TILED = {"tile": (32, 32)}
APERIO = "Aperio Image Library v12\r\n"


def level(step):
    return TISSUE[::step, ::step]


def label(rows=96, columns=128):
    """By default it has the very size of the level that is read."""
    return np.full((rows, columns, 3), 255, np.uint8)


def write(path, *pages, **options):
    with tifffile.TiffWriter(path, **options) as file:
        for pixels, tags in pages:
            file.write(pixels, **{"metadata": None} | tags)
    return path


def named(name, **tags):
    return {"metadata": {"Name": name}} | tags


def hamamatsu(magnification):
    return {"extratags": [(65420, "I", 1, 1), (271, "s", 0, "Hamamatsu"), (65421, "f", 1, magnification)]}


def leica(*images):
    """Each image is its width on a glass that is 900 wide, and then its pages."""
    xml = '<scn xmlns="urn:scn"><collection sizeX="900">'
    for width, *pages in images:
        levels = "".join(f'<dimension r="{r}" ifd="{page}"/>' for r, page in enumerate(pages))
        xml += f'<image name="image_{pages[0]}"><pixels>{levels}</pixels><view sizeX="{width}"/></image>'
    return {"description": f"{xml}</collection></scn>"}


def pixels_of(path):
    return np.asarray(load_image(path))


@pytest.fixture
def small_overviews(monkeypatch):
    monkeypatch.setattr(tiff, "OVERVIEW_PIXELS", 96 * 128)


SLIDES = {
    "a.svs": [
        (TISSUE, TILED | {"description": f"{APERIO}512x384"}),
        (label(), {"description": f"{APERIO}512x384 -> 128x96"}),
        (level(4), TILED),
        (level(8), TILED),
        (label(), {"description": f"{APERIO}label 128x96", "subfiletype": 1}),
        (label(200, 600), {"description": f"{APERIO}macro 600x200", "subfiletype": 9}),
    ],
    "hamamatsu.tif": [
        *[(level(step), hamamatsu(20 / step)) for step in (1, 4, 16)],
        (label(200, 600), hamamatsu(-1)),
        (GREY[:200, :300], hamamatsu(-2)),
    ],
    "a.bif": [
        (label(), TILED | {"description": "Label_Image", "extratags": [(700, "B", 7, b"<iScan>")]}),
        (GREY, {"description": "Probability_Image"}),
        *[(level(2**n), TILED | {"description": f"level={n} mag=40"}) for n in range(4)],
    ],
    "a.scn": [
        (label(900, 600), TILED | leica((900, 0, 1), (100, 2, 3))),
        (label(225, 150), TILED),
        (TISSUE, TILED),
        (level(4), TILED),
    ],
    "a.ome.tif": [
        (label(600, 600), named("macro image")),
        (TISSUE, named("label study, slide 2", subifds=2, **TILED)),
        *[(level(step), TILED | {"subfiletype": 1}) for step in (2, 4)],
        (label(), named("label image", **TILED)),
    ],
    "subifds.tif": [(TISSUE, TILED | {"subifds": 3}), *[(level(step), TILED) for step in (2, 4, 8)]],
    "uneven.tif": [(level(step), TILED) for step in (1, 4, 8, 16)],
    "rising.tif": [(label(40, 90), {}), *[(level(step), TILED) for step in (8, 4, 2, 1)]],
    "named.tif": [(TISSUE, TILED), (label(), TILED | {"description": "Label"}), (level(4), {"tile": (16, 16)})],
}


@pytest.mark.usefixtures("small_overviews")
@pytest.mark.parametrize("bigtiff", [False, True])
@pytest.mark.parametrize("name", SLIDES)
def test_a_slide_gives_its_overview_and_never_its_label(tmp_path, name, bigtiff):
    path = write(tmp_path / name, *SLIDES[name], bigtiff=bigtiff)
    assert np.array_equal(pixels_of(path), level(4))
    assert np.array_equal(load_image(path, at_least=8), level(4))


@pytest.mark.usefixtures("small_overviews")
def test_the_order_of_the_pages_does_not_matter(tmp_path):
    pages = [*[(level(step), TILED) for step in (1, 2, 4)], (label(100, 100), {})]
    for order in itertools.permutations(pages):
        assert np.array_equal(pixels_of(write(tmp_path / "a.tif", *order)), level(4))


@pytest.mark.usefixtures("small_overviews")
@pytest.mark.parametrize(
    ("stored", "tags", "shown"),
    [
        (lambda rgb: np.moveaxis(rgb, -1, 0), {"photometric": "rgb", "planarconfig": "separate"}, lambda rgb: rgb),
        (lambda rgb: rgb.astype("u2") * 16, {}, lambda rgb: rgb),
        (lambda rgb: rgb[..., 0], {"photometric": "miniswhite"}, lambda rgb: 255 - rgb[..., [0, 0, 0]]),
        (lambda rgb: np.dstack([rgb, 0 * rgb[..., 0]]), {}, lambda rgb: np.full_like(rgb, 255)),
        (lambda rgb: np.rot90(rgb), {"extratags": [(274, "H", 1, 6)]}, lambda rgb: rgb),
    ],
)
def test_an_overview_is_shown_as_any_other_picture(tmp_path, stored, tags, shown):
    path = write(tmp_path / "a.tif", *[(stored(level(step)), TILED | tags) for step in (1, 4)])
    assert np.array_equal(pixels_of(path), shown(level(4)))


@pytest.mark.parametrize("compression", [33003, 33005, 34712, "webp", "jpegxr", "zstd", "jpeg"])
def test_the_compressions_of_slides(tmp_path, compression):
    pink = np.full((64, 64, 3), (220, 140, 200), np.uint8)
    path = write(tmp_path / "a.tif", (pink, TILED | {"compression": compression}))
    assert np.abs(pixels_of(path).astype(int) - pink).max() <= 2


def test_aperios_ycbcr_tiles_become_rgb(tmp_path):
    stored = np.asarray(Image.fromarray(TISSUE[:32, :32]).convert("YCbCr"))
    tiles = iter([imagecodecs.jpeg2k_encode(stored, codecformat="j2k", mct=False, reversible=True)])
    tags = {"shape": stored.shape, "dtype": "u1", "compression": 33003, "description": APERIO}
    assert np.abs(pixels_of(write(tmp_path / "a.svs", (tiles, TILED | tags))).astype(int) - TISSUE[:32, :32]).max() <= 3


def test_aperios_subsampled_tiles_are_converted_only_once(tmp_path):
    # A pink tile in 4:2:2 YCbCr, from OpenJPEG's opj_compress. No Python encoder at hand subsamples.
    tile = base64.b64decode(
        "/0//UQAvAAAAAAAgAAAAIAAAAAAAAAAAAAAAIAAAACAAAAAAAAAAAAADBwEBBwIBBwIB/1IADAAAAAEABQQEAAH/XAAT"
        "QEBISFBISFBISFBISFBISFD/ZAAFAAF4/5AACgAAAAAAKwAB/5PH1AQC38PnAgTH1AQEc4CAgICAgICAgICAgICAgP/Z"
    )
    tags = {"shape": (32, 32, 3), "dtype": "u1", "compression": 33003, "description": APERIO}
    assert np.abs(pixels_of(write(tmp_path / "a.svs", (iter([tile]), TILED | tags))) - (220, 140, 200)).max() <= 2


def test_an_unknown_compression_is_named(tmp_path):
    with tifffile.TiffFile(write(tmp_path / "a.tif", (TISSUE, {})), mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(12345)
    with pytest.raises(ImageError, match=r"TIFF compression \(12345\)"):
        load_image(tmp_path / "a.tif")


def test_a_gigapixel_slide_takes_little_memory_and_its_empty_glass_is_white(tmp_path):
    def page(side):
        tiles = itertools.chain([np.full((1024, 1024, 3), 90, np.uint8)], itertools.repeat(None))
        return tiles, {"shape": (side, side, 3), "dtype": "u1", "tile": (1024, 1024), "compression": "zlib"}

    path = write(tmp_path / "a.tif", *map(page, (32768, 8192, 2048, 1024)))
    tracemalloc.start()
    image = load_image(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (image.size, image.getpixel((0, 0)), image.getpixel((2000, 0))) == ((2048, 2048), (90,) * 3, (255,) * 3)
    assert peak < 50e6
    for side in 10_000, 32768:
        with pytest.raises(ImageTooLarge):
            load_image(write(tmp_path / "flat.tif", page(side), (label(), {})))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "CMYK", "I;16"])
def test_a_preview_beside_a_picture_changes_none_of_its_pixels(tmp_path, mode):
    picture = Image.fromarray(GREY).convert(mode)
    preview = Image.fromarray(label(30, 50))
    picture.save(tmp_path / "alone.tif")
    for first, second in (picture, preview), (preview, picture):
        first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
        assert np.array_equal(pixels_of(tmp_path / "a.tif"), pixels_of(tmp_path / "alone.tif"))


PLANES = np.moveaxis(TISSUE, -1, 0).copy()
AS_GREY = {"photometric": "minisblack"}


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        ([(PLANES, AS_GREY)], {}),
        ([(PLANES, AS_GREY | {"planarconfig": "separate"})], {}),
        ([(TISSUE, AS_GREY | {"planarconfig": "contig"})], {}),
        ([(PLANES, AS_GREY | {"volumetric": True})], {}),
        ([(PLANES, AS_GREY | {"truncate": True, "metadata": {}})], {}),
        ([(PLANES, {"truncate": True, "metadata": {"axes": "ZYX"}})], {"imagej": True}),
        ([(PLANES, AS_GREY | {"metadata": {"axes": "CYX"}})], {"ome": True}),
        ([(np.stack([level(step)] * 3), TILED) for step in (1, 2)], {}),
        ([(TISSUE, {}), (GREY, {}), (GREY[:300, :200], {})], {}),
    ],
)
def test_a_stack_is_refused(tmp_path, pages, options):
    with pytest.raises(ImageError, match="it has 3 "):
        load_image(write(tmp_path / "a.tif", *pages, **options))


def test_one_channel_of_a_set_of_files_is_refused(tmp_path, caplog):
    planes = "".join(f'<TiffData FirstC="{n}"><UUID FileName="{n}.tif">urn:{n}</UUID></TiffData>' for n in range(2))
    sizes = 'DimensionOrder="XYCZT" SizeX="512" SizeY="384" SizeC="2" SizeZ="1" SizeT="1"'
    xml = f'<OME UUID="urn:0"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
    with pytest.raises(ImageError, match="2 channels"):
        load_image(write(tmp_path / "0.tif", (GREY, {"description": xml})))
    assert not caplog.text


def test_a_slide_of_two_regions_is_refused(tmp_path):
    regions = [[(level(step), named("scene", subifds=1, **TILED)), (level(2 * step), TILED)] for step in (1, 4)]
    with pytest.raises(ImageError, match="2 pictures"):
        load_image(write(tmp_path / "a.ome.tif", *regions[0], *regions[1]))


def test_what_is_left_of_a_slide_is_refused(tmp_path):
    with pytest.raises(ImageError, match="only a slide's label"):
        load_image(write(tmp_path / "a.ome.tif", (label(), named("label"))))
    first = write(tmp_path / "a.tif", (label(), {})).stat().st_size
    whole = write(tmp_path / "a.tif", (label(), {}), (TISSUE, TILED | {"compression": "jpeg2000"})).read_bytes()
    for size in first, len(whole) - 100:
        (tmp_path / "a.tif").write_bytes(whole[:size])
        with pytest.raises(ImageError):
            load_image(tmp_path / "a.tif")


@pytest.mark.parametrize(("name", "preview"), [("a.mrxs", "JPEG"), ("a.VSI", "TIFF")])
def test_a_slide_whose_tissue_lies_in_other_files_is_refused(tmp_path, name, preview):
    Image.fromarray(label()).save(tmp_path / name, preview)
    with pytest.raises(ImageError, match="export an overview"):
        load_image(tmp_path / name)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "MPO"])
def test_several_frames_are_refused_and_one_is_read(tmp_path, kind):
    first, *others = (Image.new("L", (16, 16), shade) for shade in (50, 120, 200))
    first.save(tmp_path / "a", kind, save_all=True, append_images=others)
    with pytest.raises(ImageError, match="3 frames"):
        load_image(tmp_path / "a")
    first.save(tmp_path / "a", kind, save_all=True)
    assert np.abs(pixels_of(tmp_path / "a").astype(int) - 50).max() <= 1


def test_a_photograph_with_a_preview_and_a_depth_map_is_read(tmp_path):
    photograph, path = Image.fromarray(TISSUE), tmp_path / "a.jpg"
    photograph.save(tmp_path / "alone.jpg")
    photograph.save(path, "MPO", save_all=True, append_images=[photograph.reduce(2), photograph.convert("L")])
    assert np.array_equal(pixels_of(path), pixels_of(tmp_path / "alone.jpg"))
    path.write_bytes(path.read_bytes()[: (tmp_path / "alone.jpg").stat().st_size + 200])
    assert np.array_equal(pixels_of(path), pixels_of(tmp_path / "alone.jpg"))
