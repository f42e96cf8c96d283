# The built-in metrics, in the order of their rows in metrics.csv. config/metrics.py explains the keys.
bleu:
  function: likecase.scoring.metrics.overlap:score_bleu
  summary: likecase.scoring.metrics.overlap:summarise_bleu
  options: [tokenisation]
  range: [0, 1]
  rows: [bleu-1, bleu-2, bleu-3, bleu-4]
  titles: {bleu-1: B-1, bleu-4: B-4}
  spelt_out: {bleu-1: BLEU-1, bleu-4: BLEU-4}
  headline: bleu-4
  spare: bleu-1
  place: 60
meteor:
  function: likecase.scoring.metrics.meteor:score
  summary: likecase.scoring.metrics.meteor:summarise
  options: [tokenisation]
  needs: [english, java]
  range: [0, 1]
  titles: {meteor: METEOR}
  place: 80
rouge:
  function: likecase.scoring.metrics.overlap:score_rouge
  options: [tokenisation]
  range: [0, 1]
  rows: [rouge-l]
  titles: {rouge-l: R-L}
  spelt_out: {rouge-l: ROUGE-L}
  place: 70
cider:
  function: likecase.scoring.metrics.overlap:score_cider
  summary: likecase.scoring.metrics.overlap:summarise_cider
  options: [tokenisation]
  pairwise: false
  range: [0, 10]
  titles: {cider: CIDEr}
  place: 90
  note: CIDEr weights words by their rarity in these references, so it changes with the number of cases.
findings:
  function: likecase.scoring.metrics.labels:score_findings
  summary: likecase.scoring.metrics.labels:summarise
  labels: true
  needs: [chest]
  range: [0, 1]
  rows: [findings-micro-f1-14, findings-micro-f1-5, findings-macro-f1-14, findings-macro-f1-5, findings-micro-f1-13]
  titles:
    findings-micro-f1-14: Findings micro-F1 14
    findings-micro-f1-5: Findings micro-F1 5
    findings-macro-f1-14: Findings macro-F1 14
    findings-macro-f1-5: Findings macro-F1 5
    findings-micro-f1-13: Findings micro-F1 13
  spare: findings-micro-f1-13
  place: 40
  note: Findings scores come from a rule-based labeler; 13 leaves out No Finding.
chexbert:
  function: likecase.scoring.metrics.chexbert:score
  summary: likecase.scoring.metrics.labels:summarise
  labels: true
  options: [chexbert.weights, chexbert.bert]
  requirements: envs/clinical.txt
  gpu: true
  needs: [chest]
  range: [0, 1]
  rows: [chexbert-micro-f1-14, chexbert-micro-f1-5, chexbert-macro-f1-14, chexbert-macro-f1-5, chexbert-micro-f1-13]
  titles:
    chexbert-micro-f1-14: CheXbert micro-F1 14
    chexbert-micro-f1-5: CheXbert micro-F1 5
    chexbert-macro-f1-14: CheXbert macro-F1 14
    chexbert-macro-f1-5: CheXbert macro-F1 5
  spare: chexbert-macro-f1-14
  place: 30
radgraph:
  function: likecase.scoring.metrics.radgraph:score
  options: [radgraph.model_type, radgraph.weights, radgraph.bert]
  model_name: radgraph.model_type
  requirements: envs/clinical.txt
  gpu: true
  needs: [chest]
  range: [0, 1]
  rows: [radgraph-f1-simple, radgraph-f1-partial, radgraph-f1-complete]
  titles: {radgraph-f1-partial: F1-RG}
  spelt_out: {radgraph-f1-partial: RadGraph F1}
  headline: radgraph-f1-partial
  place: 50
  note: F1-RG is the partial level of {}.
bertscore:
  function: likecase.scoring.metrics.bertscore:score
  options: [bertscore_model, chosen_layer]
  model_name: bertscore_name
  gpu: true
  range: [-1, 1]
  empty: 0
  rows: [bertscore, bertscore-precision, bertscore-recall]
  titles: {bertscore: BERTScore}
  place: 20
  note: BERTScore is F1, not rescaled, by {}.
cosine:
  function: likecase.scoring.metrics.cosine:score
  summary: likecase.scoring.metrics.cosine:summarise
  options: [cosine_model]
  model_name: cosine_name
  range: [-1, 1]
  rows: [cosine, cosine-floor]
  titles: {cosine: Cosine, cosine-floor: Floor}
  descriptive: [cosine-floor]
  place: 10
  note: "Floor: random pairs. Cosine by {}."
