from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases, select_cases
from likecase.cohort.trained_on import refuse_trained_on
from likecase.config.generators import Decoding, GeneratorSpec
from likecase.generation.evidence import gather_evidence
from likecase.generation.generate import generate_drafts
from likecase.generation.load import load_generator
from likecase.models.feature_cache import FeatureCache
from likecase.records import read_drafts, write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    queries = select_cases(read_cases(job.parent("cohort")), **job.settings["cases"]).iloc[job.shard]
    checkpoint = job.parent_if_any("checkpoint")
    if checkpoint:
        refuse_trained_on(checkpoint, queries)
    # Each batch is kept as it is finished, so a killed job loses only the one in hand.
    drafts = [draft for batch in sorted(job.scratch.glob("*.jsonl")) for draft in read_drafts(batch)]
    left = queries[~queries["case_id"].isin({draft.case_id for draft in drafts})]
    if not left.empty:
        top = job.settings["concepts"]["top"]
        for batch in generate_drafts(
            load_generator(job.setting("generator", GeneratorSpec), checkpoint),
            gather_evidence(left, job.parent_if_any("concepts"), top, job.parent_if_any("neighbours")),
            job.settings["strategy"],
            job.setting("decoding", Decoding),
            batch_size=job.context["batch_size"],
            cache=FeatureCache(job.cache),
            workers=job.threads,
        ):
            write_drafts(job.scratch / f"{len(drafts)}.jsonl", batch)
            drafts += batch
    write_drafts(job.out / DRAFTS, sorted(drafts, key=lambda draft: draft.case_id))
