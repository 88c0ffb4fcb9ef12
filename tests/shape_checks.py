"""A pytest plugin: in the tests, each call into `decoders` and `nn` has its shapes checked."""

from importlib.util import cache_from_source

from jaxtyping import _import_hook, install_import_hook

# The hook of jaxtyping 0.3.11 has two of importlib's signatures as they were before Python 3.15.
loader = _import_hook._JaxtypingLoader
to_code = loader.source_to_code
loader.source_to_code = lambda self, data, path, *_, **more: to_code(self, data, path, **more)
_import_hook.cache_from_source = lambda path, _, **more: cache_from_source(path, **more)

install_import_hook(["jaxparse.decoders", "jaxparse.nn"], "beartype.beartype")
