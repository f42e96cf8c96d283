# Facts about the models that the bert-score package (Zhang et al. 2020) knows, by the last part of their hub ids.

# The layer that agreed best with human ratings on WMT16, and the models for which it did.
layers:
  0: [bort]
  1: [bert_uncased_L-2_H-128_A-2, bert_uncased_L-2_H-256_A-4, bert_uncased_L-2_H-512_A-8, byt5-small]
  2: [bert_uncased_L-2_H-768_A-12, blenderbot-400M-distill, tiny-mbart]
  3: [bert_uncased_L-4_H-128_A-2, bert_uncased_L-4_H-256_A-4, bert_uncased_L-4_H-512_A-8, bert_uncased_L-4_H-768_A-12]
  4: [bert-base-uncased-embedding-relative-key, deberta-v3-small, distilbert-base-turkish-cased,
    distilbert-base-uncased-distilled-squad, prophetnet-large-uncased]
  5: [bert_uncased_L-6_H-128_A-2, bert_uncased_L-6_H-256_A-4, bert_uncased_L-6_H-512_A-8, bert_uncased_L-6_H-768_A-12,
    distilbert-base-multilingual-cased, distilbert-base-uncased, distilroberta-base, xlnet-base-cased]
  6: [bart-base, bert_uncased_L-8_H-512_A-8, led-base-16384, t5-small, xlm-mlm-en-2048]
  7: [bert-base-uncased-embedding-relative-key-query, bert_uncased_L-8_H-128_A-2, bert_uncased_L-8_H-256_A-4,
    bert_uncased_L-8_H-768_A-12, blenderbot_small-90M, longformer-base-4096, prophetnet-large-uncased-cnndm,
    roberta-base-openai-detector, xlnet-large-cased, xprophetnet-large-wiki100-cased]
  8: [albert-xxlarge-v1, albert-xxlarge-v2, bert-base-chinese, bert_uncased_L-10_H-128_A-2, bert_uncased_L-10_H-256_A-4,
    bert_uncased_L-10_H-768_A-12, bigbird-base-trivia-itc, mpnet-base, mt5-small, pegasus-large,
    scibert_scivocab_uncased, spanbert-base-cased, unsup-simcse-roberta-base]
  9: [albert-base-v2, bart-large-xsum, bert-base-cased-finetuned-mrpc, bert-base-multilingual-cased, bert-base-uncased,
    bert_uncased_L-10_H-512_A-8, bert_uncased_L-12_H-768_A-12, bertweet-base, conv-bert-medium-small, deberta-base,
    deberta-base-mnli, deberta-v3-base, electra-base-discriminator, electra-small-generator, scibert_basevocab_uncased,
    scibert_scivocab_cased, squeezebert-mnli, squeezebert-mnli-headless, squeezebert-uncased, xlm-roberta-base]
  10: [albert-base-v1, bart-large, bart-large-cnn, bert-base-turkish-cased, bert_uncased_L-12_H-128_A-2,
    bert_uncased_L-12_H-512_A-8, bigbird-roberta-base, conv-bert-base, conv-bert-small, deberta-v2-xlarge,
    deberta-v3-xsmall, electra-base-generator, finbert, mdeberta-v3-base, roberta-base, sup-simcse-bert-base-uncased,
    sup-simcse-roberta-base, unsup-simcse-bert-base-uncased, xlm-mlm-100-1280]
  11: [bart-large-mnli, bert_uncased_L-12_H-256_A-4, electra-small-discriminator, mt5-base, pegasus-xsum, t5-base,
    t5_paraphraser]
  12: [deberta-v3-large, mbart-large-50, mbart-large-50-many-to-many-mmt, mbart-large-50-one-to-many-mmt,
    mbart-large-cc25, mbart-large-en-ro, T5_Paraphrase_Paws]
  13: [albert-xlarge-v2, unsup-simcse-roberta-large]
  14: [albert-large-v2, bigbird-roberta-large, electra-large-discriminator, longformer-large-4096,
    longformer-large-4096-finetuned-triviaqa]
  15: [pegasus_paraphrase, roberta-large-openai-detector]
  16: [albert-xlarge-v1, deberta-large, sup-simcse-roberta-large]
  17: [albert-large-v1, byt5-base, deberta-v2-xlarge-mnli, roberta-large, spanbert-large-cased, xlm-roberta-large]
  18: [bert-large-uncased, deberta-large-mnli, DeBERTa-v3-large-mnli, deberta-xlarge, electra-large-generator,
    sup-simcse-bert-large-uncased, unsup-simcse-bert-large-uncased]
  19: [bert-large-uncased-whole-word-masking-embedding-relative-key-query, mt5-large, roberta-large-mnli]
  21: [deberta-v2-xxlarge]
  22: [deberta-v2-xxlarge-mnli]
  23: [t5-large]
  24: [mt5-xl]
  30: [byt5-large]
  40: [deberta-xlarge-mnli]

# The F1 of unrelated English sentences at that layer, which rescaling moves to 0.
baselines:
  albert-base-v1: 0.35451323
  albert-base-v2: 0.56031275
  albert-large-v1: 0.5054734
  albert-large-v2: 0.6370052
  albert-xlarge-v1: 0.32389277
  albert-xlarge-v2: 0.27990422
  albert-xxlarge-v1: 0.24312295
  albert-xxlarge-v2: 0.23519956
  bert-base-cased-finetuned-mrpc: 0.5525519
  bert-base-multilingual-cased: 0.63146895
  bert-base-uncased: 0.35219112
  bert-large-uncased: 0.42646673
  deberta-base: 0.6269483
  deberta-base-mnli: 0.52866036
  deberta-large: 0.53205305
  deberta-large-mnli: 0.45173016
  deberta-xlarge: 0.51596016
  deberta-xlarge-mnli: 0.5150192
  distilbert-base-multilingual-cased: 0.81623197
  distilbert-base-uncased: 0.66620487
  distilbert-base-uncased-distilled-squad: 0.65882134
  distilroberta-base: 0.8473319
  roberta-base: 0.814463
  roberta-large: 0.83122575
  roberta-large-mnli: 0.6896288
  scibert_scivocab_uncased: 0.5322364
  xlm-mlm-100-1280: 0.43496045
  xlm-mlm-en-2048: 0.821408
  xlm-roberta-base: 0.81639785
  xlm-roberta-large: 0.8525485
  xlnet-base-cased: 0.34024557
  xlnet-large-cased: 0.30676135
