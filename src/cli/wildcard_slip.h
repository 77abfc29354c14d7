// `decode -w *.pcap`: the shell makes the first of the inputs the file to write.
#pragma once

#include <span>
#include <string>

namespace fabscope::cli {

/// `words` are the value of an option that names a file to write, and all the arguments after it. True if
/// the first few are just what a shell would make of one pattern, such as job*.pcap or gpu*/cap.pcap.
bool starts_as_expanded_wildcard(std::span<const std::string> words);

}  // namespace fabscope::cli
