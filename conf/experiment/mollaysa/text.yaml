# @package _global_
# Section 4.2: word counts, word2vec under the heat kernel with its top 20%, and nested cross-validation.
# The user names three files: data.path, side.path and preprocess.stop_words, which is the SMART list.
defaults:
  - network
  - _self_
  - override /data: text
  - override /side: vectors
  - override /similarity: heat

search:
  folds: 3
  strengths: [0.001, 0.01, 0.1, 1, 10]
evaluation:
  folds: 5
  repeats: 1
