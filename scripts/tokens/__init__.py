"""Fits and tests the token estimator's weights, against the `ctok` package for text and recorded usage for markup.

The corpus is not in the repository, because its text belongs to others. `corpus` gathers one from the folders that you
name. Ours came from a Debian system with the `fortunes` packages of ten languages, the sources of Python, Go and Ruby,
and the `vega-datasets` package. Its text in other languages is from the translations of software and of the games
Wesnoth and Freeciv. The weights of ASCII pairs and words are from a run on a corpus without the games.

    python3.12 -m venv fit && fit/bin/pip install ctok scipy -e .
    fit/bin/python -m scripts.tokens.corpus corpus.json /usr/share /usr/include /usr/lib
    fit/bin/python -m scripts.tokens.fit_text corpus.json --write
    fit/bin/python -m scripts.tokens.corpus --seed 1 test.json /usr/share /usr/include /usr/lib
    fit/bin/python -m scripts.tokens.fit_text test.json --stored     # prints the errors by kind of text
    fit/bin/python -m scripts.tokens.fit_markup LOG...               # prints those on recorded requests
    fit/bin/python -m scripts.tokens.fit_markup LOG... --write

A fit takes a few minutes on one core. Our test kept the first ten new documents of each kind, of about 2 KB each, and
a kind's error is the median over its documents. They come from the same sources as the corpus and may overlap it,
which flatters the estimate. Without an option, `fit_text` estimates each kind with weights fitted without it, which
takes eight fits.
"""
