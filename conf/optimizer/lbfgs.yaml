# @package stages.train
# L-BFGS with a line search; full batch.
optimizer: { name: LBFGS, max_iter: 5, max_eval: 25, history_size: 20, line_search_fn: strong_wolfe }
