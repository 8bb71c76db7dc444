"""Sphinx's settings for the API reference, which comes from the installed package's docstrings."""

from ordhinge import __version__

project, release = "ordhinge", __version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "code"
html_show_copyright = False
html_sidebars = {"**": ["searchfield.html", "localtoc.html"]}
suppress_warnings = ["ref"]  # inherited docstrings link into scikit-learn's own manual
toc_object_entries_show_parents = "hide"
napoleon_use_ivar = True
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, _MetadataRequester, Module, tuple",
    # scikit-learn adds these to each estimator.
    "exclude-members": "set_fit_request, set_predict_request, set_score_request",
}
