find_package(ukforge 0.1 REQUIRED)
