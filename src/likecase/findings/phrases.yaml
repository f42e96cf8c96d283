# Every phrase is a regular expression that is matched against whole words, whatever their case.
# Where two phrases start at the same word, the one that comes first in this file wins.

# Phrases that hold a finding's word but mean something else.
ignore:
  - mass effect
  - (?:bone|bony|osseous|mineral|fat|metal|metallic|calcific|breast) densit(?:y|ies)
  - (?:joint|shoulder|knee) effusions?
  - soft tissue (?:o?edema|swelling)
  - (?:pleural|fat|fascial|mid|paraspinal|paratracheal|axillary|suture|staple) lines?
  - cystic fibrosis
  - (?:vascular|bronchovascular|lung|pulmonary|interstitial) markings (?:are|appear) (?:within )?(?:normal|unremarkable)
  - normal (?:\w+ )?markings
  - heart borders?
  - (?:vascular|hilar) markings
  - normal \w+ and \w+ markings
  # Markings that can be followed to the chest wall, or cannot, speak of a pneumothorax.
  - (?:^|(?<=the[ ])|(?<=[,:][ ])|(?<=and[ ]))(?:lung|pulmonary) markings(?= (?:are |can be )?(?:extend|reach|visible|seen|present|absent))
  - (?:(?<=absent )|(?<=absence of )|(?<=lack of )|(?<=loss of ))(?:(?:peripheral|visible|lung|pulmonary) ){1,2}markings
  # A device that is only advised is not in the image.
  - (?:recommend|consider|requir|need|warrant)\w* (?:(?:for|an?|urgent|immediate|placing|inserting|placement of|insertion of|chest|pleural|pigtail) ){0,5}(?:tube|drain|catheter|pacemaker)
  - (?<!the )(?<!the chest )(?:tube|drain|catheter|pacemaker)(?= (?:placement |insertion |drainage )?(?:(?:is|may be|might be|would be) (?:recommended|advised|needed|required|necessary|indicated|warranted)|(?:should|may|could) be (?:placed|inserted|considered)))

# A finding with no observation earns no label. It lets sentences about it be compared. Denying a finding also denies
# what it `covers`, and affirming what it is `shown_by` also affirms it. The phrases of an entry marked `normal` are
# denials themselves.
findings:
  pericardial effusion:
    phrases: ['pericardial (?:effusions?|fluid)']
  granuloma:
    phrases:
      - (?<!non-)(?<!non )calcified (?:[\w-]+ ){0,4}?(?:nodules?|nodular (?:opacit|densit)(?:y|ies)|granulom\w+|nodes?)
      - granulom\w+
  calcification:
    shown_by: [granuloma]
    phrases: ['calcifications?', calcific, '(?<!non-)calcified', 'atheroscler\w+', atheromatous]
  cardiomegaly:
    observation: Cardiomegaly
    phrases: [cardiomegaly, '(?:cardiac|ventricular|atrial) (?:enlargement|dilatation|dilation)']
  wide mediastinum:
    observation: Enlarged Cardiomediastinum
    phrases: ['mediastinal (?:widening|enlargement|fullness|prominence)']
  pleural thickening:
    observation: Pleural Other
    phrases:
      - (?:pleural|fissural) (?:thickening|scar\w*|plaques?|calcifications?|reaction)
      - pleur(?:o-?|al[- /])parenchymal(?= (?:thickening|scar))
      - thicken(?:ing|ed) (?:(?:of|in|along) the )?(?:\w+ ){0,2}?(?:pleura|fissures?)
      - apical (?:cap|caps|capping|thickening)
      - fibrothorax
  pleural effusion:
    observation: Pleural Effusion
    phrases:
      - (?:pleural )?effusions?
      - (?:pleural|subpulmonic|fissural) (?:fluid|collections?)
      - fluid (?:in|within|along) the (?:\w+ ){0,2}?(?:fissures?|pleural spaces?)
      - (?:hydro|ha?emo|chylo)thorax
      - empyema
  pneumothorax:
    observation: Pneumothorax
    phrases: ['(?:hydro|ha?emo)?pneumothora(?:x|xes|ces)', 'pleural (?:air|gas)', ptx]
  oedema:
    observation: Edema
    phrases:
      - o?edema
      - congestion
      - congested
      - (?:heart|cardiac|congestive) failure
      - chf
      - (?:fluid|volume) overload
      - cephali[sz]ation
      - (?:vascular|venous) (?:engorgement|redistribution|prominence|hypertension)(?! (?:is|are|appears?) (?:within|normal))
      - kerley
  consolidation:
    observation: Consolidation
    phrases: ['consolidat\w+']
  pneumonia:
    observation: Pneumonia
    phrases: ['(?:broncho)?pneumonias?', pneumonic, pneumonitis, 'infections?', infectious]
  atelectasis:
    observation: Atelectasis
    phrases: ['atelecta\w+', '(?:lobe|lobar|lung|segmental|partial) collapse', 'collapsed? (?:of the )?(?:\w+ ){0,2}?(?:lobe|lung)']
  nodule:
    observation: Lung Lesion
    phrases:
      - nodules?
      - nodularity
      - nodular(?= (?:opacit|densit|lesion|focus|foci))
      - mass(?:es|like)?
      - (?:lung|pulmonary|cavitary|cavitating|spiculated) lesions?
      - (?:neoplasm|tumou?r|carcinoma|cancer)s?
      - malignancy
      - metasta(?:sis|ses|tic)
  scarring:
    observation: Lung Opacity
    phrases: ['scar(?:s|ring|red)?']
  opacity:
    observation: Lung Opacity
    covers: [consolidation, pneumonia]
    shown_by: [consolidation]
    phrases:
      - opacit(?:y|ies)
      - opacifi(?:ed|cations?)
      - infiltrat(?:es?|ion)
      - (?:patchy|hazy|streaky|linear|airspace|alveolar|parenchymal|pulmonary|lung|basilar|bibasilar) densit(?:y|ies)
      - (?:air[- ]?space|alveolar|parenchymal) (?:disease|process)
      - (?<=nodular )densit(?:y|ies)
      - haziness
      - ground[- ]glass
  interstitial change:
    observation: Lung Opacity
    phrases:
      - interstitial (?:lung )?(?:disease|pattern|prominence|thickening|changes?|abnormalit(?:y|ies))
      - markings
      - reticulation
      - reticular (?:pattern|changes?)
  fracture:
    observation: Fracture
    phrases: ['fracture[sd]?']
  pacemaker:
    observation: Support Devices
    phrases: ['pace ?makers?', 'pacers?', 'defibrillators?', 'a?icd', '(?:pacing|atrial|ventricular) (?:leads?|wires?)']
  catheter:
    observation: Support Devices
    phrases:
      - catheters?
      - picc
      - (?:central|venous|jugular|subclavian|ij|arterial|dialysis) lines?
      - (?:medi|porta|chest |infusion )?port(?:-a-cath)?
      - swan[- ]ganz
  tube:
    observation: Support Devices
    phrases: ['tub(?:es?|ing)', 'ett', 'tracheostomy', 'drains?', 'cannulas?']
  support device:
    observation: Support Devices
    shown_by: [pacemaker, catheter, tube, implant]
    covers: [pacemaker, catheter, tube, implant]
    phrases: ['support devices?']
  implant:
    observation: Support Devices
    phrases:
      - devices?
      - (?:neuro)?stimulators?
      - prosthetic (?:\w+ )?valves?
      - valve (?:prosthesis|replacement)
      - balloon pump
      - loop recorder
      - hardware
  surgery:
    phrases:
      - sternotomy
      - cabg
      - bypass
      - (?:post-? ?)?(?:surgical|operative)
      - clips?
      - sutures?
      - \w+ectomy
  density:
    shown_by: [granuloma, calcification, nodule, opacity]
    phrases: ['densit(?:y|ies)']
  stent:
    phrases: ['stents?']
  fibrosis:
    phrases: [fibrosis, fibrotic, honeycombing]
  subcutaneous air:
    phrases: ['subcutaneous (?:emphysema|air|gas)']
  hyperinflation:
    phrases:
      - (?:hyper|over)-?(?:inflat|expan|aerat|lucen)\w+
      - emphysema\w*
      - copd
      - obstructive (?:lung|pulmonary) disease
      - bull(?:a|ae|ous)
      - flatten(?:ed|ing)
  low volumes:
    phrases:
      - (?:low|lower|small|diminished|decreased|reduced) (?:lung )?volumes?
      - volumes (?:are|remain|appear) (?:\w+ )?(?:low|diminished|decreased|reduced)
      - (?:hypo|under)-?(?:inflat|ventilat|aerat|expan)\w+
      - (?:poor|shallow|low) inspirat\w+
      - crowding
  abnormal inflation:
    normal: true
    covers: [low volumes, hyperinflation, atelectasis]
    phrases:
      - (?:well|normally|adequately|fully)[- ](?:expanded|inflated|aerated)
      - normal (?:lung )?(?:volumes?|inflation|expansion)
      - volumes (?:are|appear) (?:within )?normal
  blunting:
    phrases: ['blunt(?:ed|ing)']
  raised diaphragm:
    phrases: ['elevat(?:ed|ion)', eventration]
  tortuous aorta:
    phrases: ['tortu\w+', 'unfold(?:ed|ing)', 'ecta(?:tic|sia)', 'aneurysm(?:al)?']
  hernia:
    phrases: ['hernias?']
  adenopathy:
    phrases: ['(?:lymph)?adenopathy']
  free air:
    phrases: ['free (?:\w+ )?(?:air|gas)', pneumoperitoneum, pneumomediastinum]
  tuberculosis:
    phrases: ['tubercul\w+']
  degenerative change:
    phrases: ['degenerat\w+', 'spondyl\w+', 'osteophyt\w+', '(?:osteo)?arthrit\w+', spurring, djd]
  spinal curvature:
    phrases: ['\w*(?:scolio|kypho)(?:sis|tic)', '(?:dextro|levo)?curvature']
  bone deformity:
    phrases: ['deformit(?:y|ies)', 'wedg(?:e|ed|ing)', pectus]
  bone loss:
    phrases: ['osteopeni\w+', 'osteoporo\w+', 'deminerali\w+']

# A structure says nothing until it is called normal or enlarged. Calling it normal also denies what it `covers`.
structures:
  - names: ['cardio-? ?mediastinal', 'cardiomediastinum']
    finding: wide mediastinum
    covers: [cardiomegaly]
  - names: ['heart(?! (?:valve|failure))', 'cardiac(?! (?:pace|device|monitor|lead|surg|valve|generator|apex))', cardiothoracic ratio, cardiopericardial]
    finding: cardiomegaly
  - names: [mediastinum, 'mediastinal(?! (?:and hilar )?(?:lymph|node|calcif|clip|surgical|fat|mass|shift))']
    finding: wide mediastinum
  - names: ['vascula(?:ture|rity)', 'pulmonary vessels']
    finding: abnormal vessels
    covers: [oedema]
  - names: [lungs, lung fields, 'lung(?= (?:is|remains|appears))', lung parenchyma]
    finding: abnormal lungs
    covers: [opacity, consolidation, pneumonia, atelectasis, oedema, nodule, interstitial change, scarring, fibrosis]
  - names: ['pleural spaces?', pleura, pleural surfaces, costophrenic]
    finding: abnormal pleura
    covers: [pleural effusion, pneumothorax, pleural thickening, blunting]
  - names: ['bones?', bony, 'osseo?us', skeletal, skeleton, musculoskeletal]
    finding: abnormal bones
    covers: [fracture]

states:
  borderline: [borderline, 'normal to (?:\w+ )?enlarged', 'normal or (?:\w+ )?enlarged']
  enlarged: [enlarged, enlargement, large, big, widened, widening, wide, prominent, prominence, increased, dilated]
  normal:
    - normal
    - unremarkable
    - clear(?! cell)
    - intact
    - sharp
    - wnl
    - (?:non-? ?|un-?)(?:enlarged|widened|dilated)
    - abnormalit(?:y|ies)
    - (?:(?<=bony )|(?<=osseous )|(?<=bone ))findings?

# As in CheXpert's scheme, a heart or mediastinum that is only called unchanged is uncertain: its size is not given.
unchanged: [stable, unchanged, similar]

cues:
  # These read like denials but leave the finding standing.
  neutral:
    - (?:no|not|\w+n't|without|w/o) (?:\w+ ){0,3}?(?:changed?|changes(?= in| of| from| since)|increased?(?= in| of)|decreased?|improve\w+|worsen\w+|progress\w+)(?! in the (?:spine|bones))
    - (?:not|\w+n't|nearly|almost|partially|partly|largely|mostly|incompletely) (?:\w+ ){0,2}?(?:resolved|cleared|removed|gone)
    - fail(?:s|ed)? to (?:show|demonstrate|reveal) (?:\w+ ){0,2}?(?:change|improvement|resolution|clearing)
    - (?:partial|incomplete|near|near[- ]complete|nearly complete) (?:interval )?(?:resolution|clearing)
    - not only
    - (?:absent|absence of|lack of)(?= (?:(?:peripheral|visible|lung|pulmonary|vascular) ){1,2}markings)
    - (?:placement|insertion|development) of
    # "No" as in "number".
    - no(?=\. ?\d)
    - (?:case|subject|patient|image|film|radiograph|figure|study|series|slice|bed|rib) no(?= \d+\b(?![.-]?\d| ?-?(?:[cm]m|x)\b))
    # After a comma or a dash, a size, an age or a side starts a statement, unless an "or" shows that a denied list goes on.
    - (?:(?<=, )|(?<= [-\u2013\u2014] ))(?:large|larger|massive|marked|markedly|extensive|diffuse|widespread|multiple|dense|patchy|slight|new|increas\w+|worsen\w+|residual|healed|heart(?= enlarged)|left|right|bilateral|bibasilar|bibasal)(?=\b(?![^;]{0,120}(?:\bn?or\b|[a-z]{2}/)))
  # What these govern is advice, a condition, a lesson or a limit of the method, and is not said of this image.
  aside_around:
    - (?<!which )would (?:\w+ly |also |often |not )?(?:appear|show|look|cause|present|manifest|produce|blunt|obscure|be (?:seen|visible|expected))
    - (?<!which )(?:typically|usually|often|generally|classically|commonly) (?:appear|present|cause|show|look|manifest|produce)s?
    - (?<!which )(?:is an? (?:\w+ )?(?:condition|term) (?:where|in which|that|for|characteri[sz]ed)|refers to|is defined as|occurs when)
  aside_after:
    - (?:can|may|might|could) (?:\w+ )?(?:be (?:missed|overlooked|occult)|go undetected|not (?:always )?(?:show|appear|be (?:seen|visible|apparent|detect\w+)))
    - (?:cannot|can't|can not) be (?:\w+ly )?(?:assessed|evaluated|diagnosed)
  aside_before:
    - (?<!even )(?<!as )(?:if|unless|in case)(?! (?:any|present|at all|not|anything|real)\b)
    - (?:i|we)(?:[ ]am|'m| are)? (?:cannot|can't|can not|unable to|not able to) (?:\w+ly )?(?:say|tell|determine|diagnose|confirm|assess|comment)(?:[ ]whether)?
    - (?:x-?rays?|radiographs?|radiography|films?) (?:alone )?(?:cannot|can't|can not|does not|do not|doesn't|may not) (?:\w+ )?(?:exclude|rule out|detect)
    - (?:can|may|might|could) (?:\w+ )?(?:miss|overlook)
    - (?:ct|mri|ultrasound)(?:[ ]scan)? (?:can|may|might|could|would|will) (?:\w+ )?(?:show|reveal|detect|exclude|rule out|confirm)
    - (?:in)?sensitiv(?:e|ity) (?:for|in|to)
    - to (?:(?:\w+ly|further|better|help) )?(?:exclude|rule[- ]out|detect|diagnose|prevent|(?:evaluate|assess|look|check|screen) for)
    - (?<=and )(?:exclude|rule out)
    - (?:look|check|screen|watch|monitor|search)(?:s|ing)? (?:\w+ )?for
    - for the (?:diagnosis|detection)
    - used (?:to|for)
    - to (?:assess|evaluate|characteri[sz]e|identify|confirm) any
    - (?:some|certain|many) (?:conditions|diseases)
    - ^(?:is|are) there(?=[^?]*\?$)
    - risk (?:factors? )?(?:of|for)
    - (?<!consistent with )(?<!compatible with )(?<!with patient's )(?<!with the patient's )history of
    - (?:would|might) expect
    - (?:signs|symptoms|features) of(?= (?:\w+ ){1,3}include)
    - which is an? (?:\w+ )?(?:condition|term)
  # These hold whatever was denied earlier in the clause.
  open_before:
    - (?:cannot|can not|\w+n't|could not|difficult to|hard to|impossible to|not possible to|unable to|does not|do not|fail(?:s|ed)? to) (?:\w+ )?(?:exclude|rule out)
    - (?<=, )(?:possible|probable|questionable)(?=\b(?![^;]{0,120}(?:\bn?or\b|[a-z]{2}/)))
  doubt_after:
    - (?:cannot|can not|\w+n't|could not|not|difficult to) (?:\w+ ){0,2}?(?:excluded?|ruled out)
    - (?:is|are|remains?) (?:also )?(?:possible|suspected|questioned|likely|a possibility|a consideration|favou?red|suggested)(?! that)
    - (?:may|might|could|would|should) (?:also )?be (?:present|considered|a consideration|a possibility)
    - (?:cannot|can't|can not) be confirmed
    - (?:is|are|seems?|appears?) (?:\w+ ){0,2}?(?:unlikely|improbable|doubtful)(?! to| that)
    - (?:should|must|needs? to) be (?:excluded|ruled out)
    - '(?:unlikely|suspected|(?<=: )(?:possible|probable|questionable|equivocal))(?=\W*$)'
  deny_after:
    - (?:not|cannot|never|\w+n't|no longer) (?:\w+ ){0,2}?(?:seen|identified|present|visible|visuali[sz]ed|evident|apparent|appreciated|demonstrated|detected|noted|observed|found|suspected)
    - (?:has|have|had|is|are|was|were) (?:(?:been|since|now|completely|entirely|fully|also) ){0,3}(?:resolved|cleared|removed|withdrawn|disappeared|gone|absent|excluded|ruled out)
    - (?:resolved|removed|removal|absent|gone|(?<!be )(?<!ly )(?:excluded|ruled out)|(?<= -)ve)(?=\W*$)
    # The answer in a form, as in "Pneumothorax: none seen".
    - '(?:none|nil|no|absent|(?:(?<=[:?*-])|(?<=[:?*-] ))neg(?:ative)?)(?:(?: \w+ly| is| are)? (?:seen|identified|present|visible|visuali[sz]ed|evident|apparent|appreciated|demonstrated|detected|noted|evidence(?: of)?|signs?))?(?=\W*$|[* ]*[,(|])'
    - '(?<=: )(?:no(?= \w+:)|(?:none|absent)(?= [\w ]{1,30}:))'
    - (?<=\w-)free
    - none(?= (?:\w+ )?(?:seen|identified|present|visible|visuali[sz]ed|evident|detected|noted)\b(?! (?:on (?:the )?)?(?:pr|before|earlier)))
  deny_before:
    - "no"
    - not
    - neither
    - nor
    - \w+n't
    - nil
    - without
    - w/o(?:ut)?
    - (?:free|clear|clearing|devoid|absence|lack|resolution|removal) of
    - (?:neg(?:ative)?|(?<=-)ve) for
    - cannot (?:see|identify|detect|find)
    - fail(?:s|ed|ing)? to (?:show|demonstrate|reveal|identify|detect)
    - resolved
    - rather than
    - (?:free|clear) from
    - instead of
    - as opposed to
    - (?:inconsistent|incompatible) with
    - (?:argu(?:es?|ing)|speaks?|speaking|evidence|weighs?) against
    - (?:rules|ruling|(?<=can )rule) out
    - excludes
    - (?:thereby|effectively|thus) (?:excluding|exclude|rule out)
    # "Absent left breast" names what is missing, and denies nothing after it.
    - (?:^|(?<=[,:;] )|(?<=with )|(?<=and ))absent(?= \w)(?! (?:(?:left|right) )?(?:breast|lung|rib|clavicle|lobe|and|but|on|in)s?\b)
  doubt_before:
    - possibl[ey]
    - probabl[ey]
    - likely
    - may
    - might
    - could
    - perhaps
    - question(?:able|ably|ed)?
    - suspect(?:ed)?
    - (?:suspicious|suspicion|concerning|concern|worrisome) (?:for|of)
    - suggest(?:s|ing|ive|ion)?
    - presum(?:ed|ably)
    - equivocal
    - unlikely
    - differential
    - favou?r(?:s|ed|ing)?
    - rule out
    - whether
    - consider
    - can (?:also )?(?:indicate|represent|reflect|be (?:seen|due|caused|associated|a sign))
    - (?:conditions|causes|a?etiologies|processes|possibilities),? (?:such as|like|includ\w+)
    - r/o
    - (?:evaluate|evaluation|assess|correlate) (?:\w+ )?for
  doubt_around: [versus, vs, and/or, 'if (?:any|present|real)']

# A heading that names a finding takes its polarity from the first of these after its colon, and stands if there is none.
answers:
  affirms:
    - "yes"
    - "true"
    - positive
    - (?:no|not|without) (?:\w+ ){0,3}?(?:changed?|other|further|additional|increase|decrease|improvement)
    - (?:(?<=^ )|^)(?:left|right|bilateral|present|[1-9]\d*)(?! (?:and|or|lungs?|costophrenic)\b)
    - (?:small|tiny|trace|minimal|mild|moderate|large|severe|stable|unchanged|persistent|new|old|healed|increased)
  unknown:
    - (?:not|cannot|can't|unable to) (?:\w+ ){0,2}?(?:assess|evaluat|determin)\w*
    - unknown
    - "null"
    - n/a
    - not (?:applicable|mentioned)
  doubts:
    - (?:not|cannot|can't) (?:\w+ ){0,2}?(?:excluded?|ruled? out)
    - possibl[ey]
    - probabl[ey]
    - (?:un)?likely
    - (?<=^ -)1
    - (?:may|might|could|maybe)
    - (?:uncertain|unclear|indeterminate|equivocal|questionable|suspected)
  denies:
    - (?:no|none|nothing|neither|nil|absent|negative|false)
    - (?:not|\w+n't|cannot) (?:\w+ )?(?:see|seen|show|appear|demonstrate|identif\w+|detect\w*|present|visible|evident|observed?)
    - (?<=^ )(?:0(?:\.0+)?(?!\.?\d)|without|free of|clear of)
  normal:
    - (?<!not )(?:normal|unremarkable|clear|sharp|intact|wnl)
    - (?:well|fully|normally)[- ](?:expanded|inflated|aerated)
    - angles (?:are|appear) well[- ]defined
    - (?:extend|reach)\w* (?:\w+ ){0,4}?(?:periphery|chest wall)

# With one of these or a verb, words before a colon are a statement and no heading.
qualifiers: [left, right, bilateral, bibasilar, lobe, small, large, mild, moderate, severe, stable, new, with, 'shows?', 'no', not]

# No cue reaches across one of these.
clause_starts:
  - but
  - however
  - although
  - though
  - whereas
  - while
  - except
  - besides
  - otherwise(?=,)
  - (?:aside|apart) from
  - other than
  - there(?<!\bif there)(?<!whether there)(?<!that there)(?<!think there)(?<!believe there) (?:is|are|has|have|remains?)(?! none)
  - (?:(?<=not enlarged)|(?<=not clear))(?=,| and)
  - '(?<=and )the(?= \w+(?: \w+)? (?:is|are))'
  - (?<!consistent )(?<!compatible )(?<!keeping )(?<!associated )with
  - after
  - following
  - status post
  - despite

# After a comma or "and", one of these starts a new statement, unless an "or" shows that a list goes on.
new_statements: [a, an, the, small, tiny, trace, mild, mildly, moderate, severe, minimal, stable, unchanged, persistent, chronic, old, low,
  '\d[\d.]{0,4} ?[cm]m', '(?:[\w-]{1,30} ){1,4}(?:in place|in situ|persists)']

verbs: [is, are, was, were, 'remains?', 'appears?', 'persists?', has, have, 'seems?', 'looks?']

sides:
  both:
    - bilateral(?:ly)?
    - bi-?(?:basilar|basal|apical)
    - both
    - (?:left|right),? (?:and|or|greater than|more than|worse than) (?:the )?(?:left|right)
  left: [left, 'lingular?']
  right: [right]
