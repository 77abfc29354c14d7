// The kinds of fabric.
#pragma once

#include <cstdint>

namespace fabscope::model {

enum class LinkLayer : std::uint8_t { infiniband, ethernet, omni_path };

/// What one count of port_xmit_data or port_rcv_data stands for: a word, or on Omni-Path a flit.
constexpr std::uint64_t data_word_bytes(LinkLayer link_layer) {
  return link_layer == LinkLayer::omni_path ? 8 : 4;
}

}  // namespace fabscope::model
