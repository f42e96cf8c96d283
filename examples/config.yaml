# The config of docs/tutorial.md.
datasets:
  chest-phantoms: {format: mimic, phantoms: 150}
strategies:
  informed:
    prompt: "Indication: {indication}\nReports of similar chest films:\n{neighbours}\nWrite this film's report."
retrievers:
  typical: {function: ideas.py:typical, pool: 20}
metrics:
  sides: {function: ideas.py:same_sides, range: [0, 1]}
encoders:
  coarse: {kind: python, function: encoder.py:coarse}
experiments:
  readers: {dataset: chest-phantoms, encoder: [dinov2-regions, coarse], generators: [], metrics: [rouge, findings]}
  ideas:
    dataset: chest-phantoms
    baselines: [copy]
    generators: [smollm2]
    strategies: [rag, informed]
    imported: {theirs: "theirs-{split_seed}.csv"}
    metrics: [rouge, findings, sides]
    decoding: {max_new_tokens: 48}
    limit: {test: 14}
    sweep:
      retrieval.rank: [image, typical]
      retrieval.k: [1, 3, 5]
      split_seed: [0, 1, 2]
