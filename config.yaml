# yaml-language-server: $schema=config.schema.json
# The demo, and the example to copy. docs/configuration.md lists every key.

# Which experiments run; by default all of them.
run: [demo, demo-finetuned, demo-pathology]

datasets:
  # `phantoms` draws synthetic cases in the format's real layout. For your own data, write instead:
  #   clinic: {format: table, path: clinic/cases.csv}
  chest-phantoms: {format: mimic, phantoms: 120, follow_ups: 0.4}
  slide-phantoms: {format: arch, phantoms: 24}

experiments:
  # CEMRAG: the generator sees the image, and the concepts, the neighbours' reports or both.
  demo:
    dataset: chest-phantoms # the only key that is required
    encoder: dinov2-regions # a catalogue entry: add your own under `encoders:`
    retrieval: {k: 3, exclude: patient}
    concepts: {vocabulary_size: 60, top: 5}
    baselines: [constant, random, copy, copy-prior, consensus]
    generators: [smolvlm] # [] runs the baselines alone
    strategies: [image-only, concepts, rag, cemrag]
    decoding: {max_new_tokens: 256}
    metrics: [bleu, rouge, findings]
    limit: {test: 14} # a seeded pilot

  # A vision tower joined to a language model: its projector is aligned, then both are tuned with LoRA.
  demo-finetuned:
    dataset: chest-phantoms
    encoder: dinov2-regions
    generators: [dinov2-smollm2]
    regimes: [zero-shot, sft]
    strategies: [image-only]
    alignment: {batch_size: 4}
    finetuning: {epochs: 1, batch_size: 2, learning_rate: 2.0e-3, lora_rank: 8}
    decoding: {max_new_tokens: 64}
    metrics: [bleu, rouge, findings]
    limit: {train: 40, val: 4, test: 14}

  # RGG: each figure is described from its neighbours' captions alone, under our leak rule and under the paper's.
  demo-pathology:
    dataset: slide-phantoms
    queries: all
    encoder: dinov2-small
    retrieval: {k: 3, exclude: [patient, image]}
    generators: [smolvlm, smollm2]
    strategies: [caption, summarise]
    decoding: {max_new_tokens: 128}
    metrics: [cosine]
    limit: {test: 14}
