#include "tools/command_main.h"

int main(int argc, char** argv) { return ThawCommandMain(argc, argv); }
