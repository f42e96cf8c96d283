# CEMRAG, Appendix A.1. Set datasets.mimic.path. `likecase run ablation` makes its table and figures alone.
datasets:
  mimic: {format: mimic, path: data/mimic-cxr-jpg, fixed: true}

compute: {embedding_shards: 8}

experiments:
  paper-splice:
    dataset: mimic
    encoder: cxr-clip
    concepts: {method: splice, mentions: all}
    baselines: [constant, random, copy]
    generators: []
    grounding: null
    ablation:
      vocabulary_sizes: [100, 200, 500, 700, 1000]
      # The printed grid, and the same grid read in the SpLiCE package's units, which are twice Eq. 1's.
      lambdas: [0.1, 0.3, 0.5, 0.05, 0.15, 0.25]
      tops: [3, 5, 7]
