include(FetchContent)
FetchContent_Declare(ukforge SOURCE_DIR "${ACME_UKFORGE_CHECKOUT}")
FetchContent_MakeAvailable(ukforge)
