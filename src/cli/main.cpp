#include "cli/command.h"

int main(int argc, char** argv) { return fabscope::cli::run(argc, argv); }
