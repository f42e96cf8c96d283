from likecase.artefacts.job import Job
from likecase.cohort.store import select_cases
from likecase.concepts.store import top_concepts
from likecase.config.encoders import EncoderSpec
from likecase.encoders.load import load_encoder
from likecase.heatmaps.explain import explain_cases
from likecase.heatmaps.store import write_heatmaps


def main(job: Job) -> None:
    scored = select_cases(job.cases(), **job.settings["cases"])
    cases = select_cases(scored, "all", **job.settings["sample"])
    concepts = top_concepts(job.parent("concepts"), cases["case_id"], job.settings["concepts"]["top"])
    encoder = load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained"))
    write_heatmaps(job.out, explain_cases(encoder, cases, concepts, job.settings["label"]))
