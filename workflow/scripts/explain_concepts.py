from likecase.cohort.store import select_cases
from likecase.concepts.predicted import ConceptProbes
from likecase.concepts.store import top_concepts
from likecase.config.encoders import EncoderSpec
from likecase.encoders.load import load_encoder
from likecase.engine.jobs.job import Job
from likecase.heatmaps.explain import explain_cases
from likecase.heatmaps.store import write_heatmaps


def main(job: Job) -> None:
    cohort = job.cases()
    scored = select_cases(cohort, **job.settings["cases"])
    scored["concepts"] = job.values("concepts", top_concepts, scored, job.settings["concepts"]["top"])
    cases = scored[scored["concepts"].map(bool)]
    if len(cases):
        cases = select_cases(cases, "all", **job.settings["sample"])
    encoder = load_encoder(job.setting("encoder", EncoderSpec), job.parent_if_any("trained"))
    probes = job.parent_if_any("probes")
    directions = ConceptProbes(probes, cohort).directions() if probes else None
    write_heatmaps(job.out, explain_cases(encoder, cases, list(cases["concepts"]), job.settings["label"], directions))
