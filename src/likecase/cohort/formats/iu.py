"""IU X-ray in Kaggle's, Open-i's and R2Gen's layouts. A report's number is its study and its patient."""

from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from likecase.cohort.archives import unpack
from likecase.cohort.candidates import ATTRIBUTE, FIELD, Candidates, choose_section
from likecase.cohort.folders import find, find_all
from likecase.cohort.formats.r2gen import IU_ID, read_annotation
from likecase.cohort.view_names import has_view
from likecase.cohort.views import infer_views
from likecase.config.datasets import Dataset, Section, Unit
from likecase.core.errors import UserError
from likecase.readers.tables import read_table

PUBLISHED = {"CEMRAG, frontal views with findings": 3_307}
R2GEN = {"R2Gen, studies": 2_955}
IMAGE = r"(CXR)?\d+_(\d+_)?IM-[\d-]+(\.dcm)?\.(png|jpe?g)"
COLUMNS = ["case_id", "patient_id", "image", "text", f"{FIELD}indication", f"{FIELD}comparison", f"{ATTRIBUTE}mesh"]


@dataclass(frozen=True)
class _Download:
    layout: str
    files: list[Path]
    """The tables and reports that were read."""
    rows: pd.DataFrame
    """`COLUMNS`, a `view` where a table gives it, and R2Gen's `split` and `study_id`."""

    def unit(self, dataset: Dataset) -> Unit:
        return dataset.unit or ("study" if "split" in self.rows else "image")


def raw_files(dataset: Dataset, root: Path, cache: Path) -> list[Path]:
    download = _read_with_split(dataset, root, cache)
    rows = download.rows
    if "view" in rows and download.unit(dataset) == "image":
        rows = rows[has_view(rows["view"], ["frontal"])]
    return [*download.files, *(Path(image) for image in rows["image"] if image)]


def read(dataset: Dataset, root: Path, cache: Path, workers: int) -> Candidates:
    download = _read_with_split(dataset, root, cache)
    rows, unit = download.rows, download.unit(dataset)
    # R2Gen's name for one of IU's studies is needed only as the id of a case.
    numbers = rows["patient_id"]
    studies = rows.get("study_id", numbers).fillna(numbers)
    rows = rows.assign(study_id=studies if unit == "study" else studies.mask(studies.str.fullmatch(IU_ID), numbers))
    inferred = "view" not in rows
    if inferred and unit == "image":
        rows = rows.assign(view=infer_views(rows["image"], workers), view_inferred="yes")
    source = f"IU X-ray, {download.layout}{', views inferred' if inferred else ''}"
    candidates = Candidates(rows, source, R2GEN if "split" in rows else PUBLISHED, unit)
    view = candidates.frame["view"]
    if dataset.split:
        candidates.leave_out(candidates.frame["split"] == "", "not in R2Gen's split")
    candidates.leave_out(candidates.frame["image"] == "", "report without an image")
    if unit == "image" and inferred:
        # An image that has no view could not be read. It stays in until the image check, which counts and explains it.
        candidates.leave_out(view == "Lateral", "other view", view)
    elif unit == "image":
        candidates.keep_views(["Frontal"])
    candidates.leave_out(rows["text"].isna(), "no report")
    candidates.keep_texts(dataset.section or "findings")
    return candidates


def _read_with_split(dataset: Dataset, root: Path, cache: Path) -> _Download:
    """Gives the download's images the ids, texts and split of their studies in the file `split`, if there is one."""
    download = _read_download(root, cache, dataset.section or "findings")
    if not (file := dataset.split_file):
        return download
    given = read_annotation(file)[["patient_id", "study_id", "text", "split"]]
    if given["patient_id"].duplicated().any() or not given["study_id"].str.fullmatch(IU_ID).all():
        raise UserError(f"{file} is not R2Gen's split of IU X-ray, which lists each report once, as CXR1_IM-0001.")
    # A study that the download lacks gets a row too, so that it is counted as left out.
    rows = download.rows.drop(columns=given.columns[1:], errors="ignore").merge(given, "outer", "patient_id")
    rows = rows.fillna({"case_id": rows["study_id"], "image": "", "view": ""})
    return replace(download, files=[*download.files, file], rows=rows)


def _read_download(root: Path, cache: Path, section: Section) -> _Download:
    projections = find(root, r"indiana_projections\.csv")
    if projections and (reports := find(root, r"indiana_reports\.csv")):
        return _kaggle(reports, projections, _images(root, cache), section)
    if xml := _unpacked(root, cache, r"\d+\.xml", "NLMCXR_reports"):
        return _openi(xml, projections, _images(root, cache), section)
    if annotation := find(root, r".*annotation\.json"):
        return _r2gen(annotation, section)
    raise UserError(
        f"{root} holds no IU X-ray download. Expected are indiana_reports.csv with indiana_projections.csv (Kaggle), "
        "NLMCXR_reports.tgz or its XML files (Open-i), or annotation.json (R2Gen). Check the data set's `path`."
    )


def _unpacked(root: Path, cache: Path, pattern: str, archive_name: str) -> list[Path]:
    files = list(find_all(root, pattern))
    if not files and (archive := find(root, rf"{archive_name}\.(tgz|tar\.gz|tar)")):
        return list(find_all(unpack(archive, cache), pattern))
    return files


def _images(root: Path, cache: Path) -> dict[str, Path]:
    images = _unpacked(root, cache, IMAGE, "NLMCXR_png")
    if not images:
        raise UserError(f"{root} has IU X-ray's reports but no image. Add NLMCXR_png.tgz or Kaggle's images folder.")
    return {_case_id(path.name): path for path in reversed(images)}


def _case_id(name: str) -> str:
    """Open-i's name of an image, so that a case has one id in both layouts."""
    stem = name.partition(".")[0]
    return stem if stem.startswith("CXR") else f"CXR1_{stem}" if stem.startswith("1_") else f"CXR{stem}"


def _projections(path: Path) -> pd.DataFrame:
    table = read_table(path, ["uid", "filename", "projection"])
    return table.assign(case_id=table["filename"].map(_case_id))


def _kaggle(reports: Path, projections: Path, images: dict[str, Path], section: Section) -> _Download:
    optional = ["indication", "comparison", "mesh"]
    table = read_table(reports, ["uid", "findings", "impression"], optional=optional)
    table = table.reindex(columns=["uid", "findings", "impression", *optional], fill_value="")
    told = {
        uid: (choose_section(findings, impression, section), indication, comparison, _coded_as(mesh))
        for uid, findings, impression, indication, comparison, mesh in table.itertuples(index=False)
    }
    views, folder = _projections(projections), next(iter(images.values())).parent
    rows = [
        (row.case_id, row.uid, str(images.get(row.case_id, folder / row.filename)), *told.get(row.uid, [None] * 4))
        for row in views.itertuples()
    ]
    frame = pd.DataFrame(rows, columns=COLUMNS).assign(view=views["projection"])
    return _Download("Kaggle layout", [reports, projections], frame)


def _openi(reports: list[Path], projections: Path | None, images: dict[str, Path], section: Section) -> _Download:
    rows, folder = [], next(iter(images.values())).parent
    for path in {path.name: path for path in reversed(reports)}.values():
        try:
            report = ElementTree.parse(path)
        except ElementTree.ParseError as error:
            raise UserError(f"{path} is damaged ({error}). Unpack NLMCXR_reports.tgz again.") from None
        parts = {part.get("Label"): "".join(part.itertext()) for part in report.iter("AbstractText")}
        text = choose_section(parts.get("FINDINGS", ""), parts.get("IMPRESSION", ""), section)
        names = [image.get("id", "") for image in report.iter("parentImage")]
        codes = ";".join(code.text or "" for code in report.iter("major"))
        rest = text, parts.get("INDICATION", ""), parts.get("COMPARISON", ""), _coded_as(codes)
        rows += [(name, path.stem, str(images.get(name, folder / f"{name}.png")), *rest) for name in names]
        if not names:
            rows.append((f"CXR{path.stem}", path.stem, "", *rest))
    frame = pd.DataFrame(sorted(rows), columns=COLUMNS)
    if projections is None:
        return _Download("Open-i layout", reports, frame)
    table = _projections(projections)
    frame["view"] = frame["case_id"].map(dict(zip(table["case_id"], table["projection"], strict=True))).fillna("")
    return _Download("Open-i layout", [*reports, projections], frame)


def _r2gen(annotation: Path, section: Section) -> _Download:
    """Takes each report whole. Some files hold the findings, others the impression too, and none says which."""
    if section == "impression":
        raise UserError(
            f"{annotation} does not mark the sections of its reports, so the impression cannot be picked out. "
            "Remove `section` to take each report whole, or use Kaggle's or Open-i's download."
        )
    folder = annotation.parent / "images" if (annotation.parent / "images").is_dir() else annotation.parent
    rows = read_annotation(annotation).explode("images").dropna(subset="images").reset_index(drop=True)
    rows = rows.assign(
        case_id=rows["name"] + "_" + rows["images"].map(lambda name: Path(name).stem),
        image=rows["images"].map(lambda name: str(folder / name)),
    )
    rows = rows.reindex(columns=[*COLUMNS[:-1], "study_id", "split"], fill_value="")
    return _Download("R2Gen layout, reports taken whole", [annotation], rows)


def _coded_as(mesh: str) -> str:
    """Whether the data set's indexers called a study `normal` or `abnormal`, going by its MeSH codes."""
    return {"": "", "no indexing": "", "normal": "normal"}.get(mesh.strip().lower(), "abnormal")
