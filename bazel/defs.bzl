"""ukforge's public Starlark. See docs/bazel.md."""

load("//bazel/private:cli_repository.bzl", "cli_repository")
load("//bazel/private:library_repository.bzl", "library_repository")

ukforge_library = library_repository

# buildifier: disable=unnamed-macro
def ukforge_repositories():
    """Declares the repositories behind @ukforge's targets. Only a WORKSPACE file calls this."""

    # Two of them, so that an edit of the manifest does not build the CLI again.
    cli_repository(name = "ukforge_cli")
    library_repository(name = "ukforge_ukernels", manifest = Label("//:arch.toml"))
