add_subdirectory("${ACME_UKFORGE_CHECKOUT}" ukforge)
