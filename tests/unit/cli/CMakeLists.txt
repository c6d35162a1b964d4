rdmatgt_test(cli
  SOURCES output_test.cpp parser_test.cpp serve_test.cpp
  LIBRARIES rdmatgt_cli)
