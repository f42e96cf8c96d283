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
  rows:
    - findings-micro-f1-14
    - findings-micro-f1-5
    - findings-macro-f1-14
    - findings-macro-f1-5
    - findings-micro-f1-13
    - findings-micro-f1-14-uncertain-negative
    - findings-micro-f1-5-uncertain-negative
    - findings-macro-f1-14-uncertain-negative
    - findings-macro-f1-5-uncertain-negative
    - findings-micro-f1-13-uncertain-negative
  titles:
    findings-micro-f1-14: Findings micro-F1 14
    findings-micro-f1-5: Findings micro-F1 5
    findings-macro-f1-14: Findings macro-F1 14
    findings-macro-f1-5: Findings macro-F1 5
    findings-micro-f1-13: Findings micro-F1 13
    findings-micro-f1-14-uncertain-negative: Findings micro-F1 14 U-neg
  spare: findings-micro-f1-13
  place: 40
  note: Findings scores come from a rule-based labeler; 13 leaves out No Finding. U-neg counts uncertain as negative.
chexbert:
  function: likecase.scoring.metrics.chexbert:score
  summary: likecase.scoring.metrics.labels:summarise
  labels: true
  options: [chexbert.weights, chexbert.bert]
  requirements: envs/clinical.txt
  gpu: true
  needs: [chest]
  range: [0, 1]
  rows:
    - chexbert-micro-f1-14
    - chexbert-micro-f1-5
    - chexbert-macro-f1-14
    - chexbert-macro-f1-5
    - chexbert-micro-f1-13
    - chexbert-micro-f1-14-uncertain-negative
    - chexbert-micro-f1-5-uncertain-negative
    - chexbert-macro-f1-14-uncertain-negative
    - chexbert-macro-f1-5-uncertain-negative
    - chexbert-micro-f1-13-uncertain-negative
  titles:
    chexbert-micro-f1-14: CheXbert micro-F1 14
    chexbert-micro-f1-5: CheXbert micro-F1 5
    chexbert-macro-f1-14: CheXbert macro-F1 14
    chexbert-macro-f1-5: CheXbert macro-F1 5
    chexbert-micro-f1-14-uncertain-negative: CheXbert micro-F1 14 U-neg
  spare: chexbert-macro-f1-14
  place: 30
  note: CheXbert's F1 counts uncertain as positive, and U-neg as negative.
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
bertscore-rescaled:
  function: likecase.scoring.metrics.bertscore:rescale
  parts: [bertscore]
  options: [baseline]
  model_name: bertscore_name
  needs: [english]
  range: [null, 1]
  titles: {bertscore-rescaled: Rescaled BERTScore}
  place: 21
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
temporal:
  function: likecase.scoring.metrics.temporal:score
  needs: [english]
  range: [0, 1]
  rows: [temporal-f1]
  titles: {temporal-f1: Temporal F1}
  place: 55
  note: Temporal F1 is Libra's, in which a draft and a reference without any word of change score 1.
rexrank-bleu:
  function: likecase.scoring.metrics.rexrank:score_bleu
  range: [0, 1]
  rows: [rexrank-bleu-2]
  titles: {rexrank-bleu-2: ReXrank BLEU-2}
  place: 91
rexrank-bertscore:
  function: likecase.scoring.metrics.rexrank:score_bertscore
  options: [distilroberta]
  gpu: true
  needs: [english]
  range: [null, 1]
  titles: {rexrank-bertscore: ReXrank BERTScore}
  place: 92
rexrank-sembscore:
  function: likecase.scoring.metrics.chexbert:score_embeddings
  options: [chexbert.weights, chexbert.bert]
  requirements: envs/clinical.txt
  gpu: true
  needs: [chest]
  range: [-1, 1]
  empty: 0
  titles: {rexrank-sembscore: ReXrank SembScore}
  place: 93
rexrank-radgraph:
  function: likecase.scoring.metrics.radgraph:score_sets
  options: [original_radgraph.weights, original_radgraph.bert]
  requirements: envs/clinical.txt
  gpu: true
  needs: [chest]
  range: [0, 1]
  titles: {rexrank-radgraph: ReXrank RadGraph}
  place: 94
rexrank:
  function: likecase.scoring.metrics.rexrank:score_radcliq
  summary: likecase.scoring.metrics.rexrank:summarise
  parts: [rexrank-bleu, rexrank-bertscore, rexrank-sembscore, rexrank-radgraph]
  needs: [chest]
  rows: [radcliq-v1, radcliq-v1-inverse]
  titles: {radcliq-v1: RadCliQ-v1 (lower wins), radcliq-v1-inverse: 1/RadCliQ-v1}
  descriptive: [radcliq-v1-inverse]
  place: 95
  note: >-
    RadCliQ-v1 is a mean, and lower is better. 1/RadCliQ-v1 is 1 over that mean, as on ReXrank's leaderboard; it is not
    tested, and has no interval where the mean is near 0.
