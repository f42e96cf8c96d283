# Sized for the paper presets. `likecase profile` copies this folder, so that you can set your site here.
__use_yte__: true
__variables__:
  # An empty string leaves the choice to the cluster's default.
  account: ""
  cpu_partition: ""
  gpu_partition: ""
  # On one node. The global batch is the same with any number.
  training_gpus: 4

__definitions__:
  - |
    def job(gigabytes, hours, gpus=0):
        # Each retry gets another share of memory. Trainings and shards resume, so a time limit costs them little.
        resources = {"mem_mb": f"{gigabytes * 1000} * attempt", "runtime": round(hours * 60), "nodes": 1}
        site = {"slurm_account": account, "slurm_partition": gpu_partition if gpus else cpu_partition}
        return resources | ({"gpu": gpus} if gpus else {}) | {key: value for key, value in site.items() if value}

executor: slurm
jobs: 64
cores: 1024
max-threads: 8
local-cores: 2
latency-wait: 60
# Set here and on no rule: a rule's own retries are spent inside the first allocation, with no more memory.
retries: 2
slurm-requeue: true

default-resources: ?job(8, 1)
set-resources:
  build_cohort: ?job(8, 12)
  extract_features: ?job(16, 2, gpus=1)
  pair_encoder: ?job(16, 1, gpus=1)
  predict_concepts: ?job(32, 2)
  decompose_concepts: ?job(16, 1, gpus=1)
  ablate_concepts: ?job(16, 1, gpus=1)
  explain_concepts: ?job(16, 1, gpus=1)
  find_neighbours: ?job(16, 1, gpus=1)
  adapt_encoder: ?job(32, 4, gpus=1)
  align_projector: ?job(32 * training_gpus, 12, gpus=training_gpus)
  finetune_generator: ?job(32 * training_gpus, 24, gpus=training_gpus)
  generate_drafts: ?job(48, 4, gpus=1)
  embed_reports: ?job(16, 1, gpus=1)
  score_bertscore: ?job(16, 2, gpus=1)
  label_chexbert: ?job(16, 4, gpus=1)
  score_radgraph: ?job(16, 8, gpus=1)
