// Prints the digits that a WAV file speaks.
#include <thaw/thaw.h>

#include <fstream>
#include <iostream>
#include <sstream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: transcribe digits.pb spoken.wav\n";
    return 2;
  }
  std::ostringstream bytes;
  bytes << std::ifstream(argv[2], std::ios::binary).rdbuf();
  try {
    thaw::Session session(thaw::Graph::Load(argv[1]));
    const thaw::Tensor wav({}, std::vector{bytes.str()});
    std::cout << *session.Run({"transcript"}, {{"wav", wav}})[0].data<std::string>() << '\n';
  } catch (const thaw::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
