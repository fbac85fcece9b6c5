"""Networks and baselines together with their fitted preprocessing: coded rows in, answers out."""
