"""Why an image is refused."""

from pathlib import Path

from likecase.core.errors import UserError

# Five times the largest radiographs, and under the size at which Pillow starts to warn.
MAX_PIXELS = 80_000_000


class ImageError(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause, private=[str(path)])
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"Cannot use the image {self.path}: {self.cause}."


class ImageTooLarge(ImageError):
    pass


def too_large(path: Path) -> ImageTooLarge:
    return ImageTooLarge(path, f"it is over the limit of {MAX_PIXELS:,} pixels; save a smaller copy")


def several(path: Path, count: int, what: str) -> ImageError:
    return ImageError(path, f"it has {count} {what}; export the picture that the report is about, as a PNG")
