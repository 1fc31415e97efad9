"""Every constant of the default score, with its reason."""

# Tokens
ALPHA = 0.03
"""The smoothing count. It is small, so that a token seen on one side only is strong evidence."""
WEAK = 1.5
"""Log ratios below this are mostly noise and topic, and get no weight."""
DOUBT = 15.0
"""A weight for "no idea", worth a few strong tokens, so that one or two cannot decide alone."""
ROUTE_WEIGHT = 30.0
"""The most that a route can weigh. It is one fact, however many tokens a forwarder adds."""
OPENING_SHARE = 0.2
"""Of the first words, which appended filler cannot dilute. Header and body halve the rest."""
ONE_SIDED = 4.0
"""The weight of the share of tokens seen only in spam, less the share seen only in wanted mail."""
FEW_TOKENS = 20
"""Added to the number of tokens in that share, since a share of a few says little."""
CORE_MARGIN = 3.2
"""Filler cannot pull the score further than this below a spammy subject, sender and route."""
LEAN = 0.3
"""The bias toward the larger side, which has met more ordinary words, for each unit of log R."""

# Facts about the sender
FACT_WEIGHT = 0.25
"""The facts overlap with each other and with the tokens, so each counts only in part."""
FACT_ALPHA = 2.0
"""Their smoothing count. A fact has few levels, so a rare one is more often chance."""

# Meaning
BANDWIDTH = 0.06
"""Of the kernel on each vector, as a cosine. Only the nearest few lessons then matter."""
MEANING_WEIGHT = 0.72
"""Of the log ratio of the two sides' densities."""
MOST_MEANING = 2.0
"""Less than a clear header adds, since wanted and unwanted offers read alike."""
MEANING_SPREAD = 4 / 3
"""How much wider scores spread with meaning, and so how much higher the threshold's bounds lie."""

# Which lessons are counted
KNOWN_WELL = 3.5
"""A lesson that scores so far on its own side would only add bulk, so it is not counted."""
FIRST_LESSONS = 50
"""So many of each side are always counted, since a younger model knows nothing well."""
FEWEST_LESSONS = 10
"""With fewer on a side, a score means little, and there is no verdict."""
MOSTLY_KNOWN = 0.8
"""Until there are scores, a lesson is known well if the model has this share of its tokens."""
STANDS_FOR = 3
"""The most lessons that one counted lesson stands for. Any more are taken to be repetition."""

# The threshold
USUAL_LOSS = 0.002
"""The share of ham that the default spam cut-off aims to lose."""
LOWEST_THRESHOLD = 0.45
"""Mail that is merely unfamiliar scores near 0, and must stay out of Junk."""
HIGHEST_ESTIMATE = 2.2
"""Beyond this the tail's estimate is more often chance than need."""
MISFILED = 2.5
"""Ham that scores higher is misfiled, or no cut-off could save it."""
YOUNG_MARGIN = 1.2
"""A young model's scores spread more widely than its few ham can show. So do the scores of a
kind of mail that has few wanted lessons, however old the model is."""
UNMET_MARGIN = 1.0
"""Added for a kind with no wanted lesson, whose every token seems spam's. Ten lessons end it."""
LOPSIDED_MARGIN = 0.85
"""They spread wider still, for each factor of e by which it has more spam than ham."""
TAIL = 20
"""So many of the highest ham scores show how fast such scores thin out."""
USUAL_ESTIMATE = 1.3
"""With fewer scores than that, the tail's estimate is at least this."""
USUAL_EXCESS, EXCESS_WEIGHT = 0.5, 10
"""Over this much score, ham's tail usually thins by a factor of e. That is worth so many scores."""
TAIL_SHARE = 0.7
"""Of the tail's excess over the floor. Held-out scores come from a smaller, worse model."""

# From the threshold to a verdict
SPAM_CUTOFF, HAM_CUTOFF = 0.98, 0.4
"""Losing a good message is taken to be about fifty times as bad as seeing a spam."""
SLOPE = 2.5
"""The fewest log odds that one point of score is worth."""
ORDINARY_HAM, ORDINARY_PROBABILITY = 0.8, 0.05
"""The curve is made steep enough to put that share of ham below this probability."""
