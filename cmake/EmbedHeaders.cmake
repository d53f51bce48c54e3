# Writes OUTPUT, a C file that holds the text of each of HEADERS, which lie under ROOT.
set(texts "")
set(entries "")
foreach(header IN LISTS HEADERS)
  string(MAKE_C_IDENTIFIER ${header} name)
  string(REGEX REPLACE "^include/" "" included_as ${header})
  file(READ ${ROOT}/${header} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  string(APPEND texts "static const unsigned char ${name}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${included_as}\", (const char *)${name}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"device/jit.h\"\n${texts}"
                     "const jit_header embedded_headers[] = {\n${entries}    {0}};\n")
