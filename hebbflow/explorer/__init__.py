"""The explorer: a page in the browser, thin over the public API.

A `Scene` holds all that the visitor has chosen, and each view is a `Recipe` made from it. A `Session` keeps
the views in step with the scene, in worker processes. The `Page` ties Panel's widgets to a session.
"""
