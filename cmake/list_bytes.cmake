# A script that writes the bytes of INPUT to OUTPUT, as the elements of a C array.
cmake_minimum_required(VERSION 3.25)

file(READ "${INPUT}" digits HEX)
# Some compilers limit the length of a line.
string(REPEAT "." 64 line)
string(REGEX REPLACE "(${line})" "\\1\n" digits "${digits}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
file(WRITE "${OUTPUT}.partial" "${bytes}\n")
file(RENAME "${OUTPUT}.partial" "${OUTPUT}")
