#pragma once

#include "collect/mgmt/opa/images.h"

namespace fabscope::mgmt {

/// The chosen ports' counters, many at a time. Nothing if the PA stops serving the image under its number,
/// as it does once a lease has expired.
Result<std::optional<ImageReading>> read_image(const Administrator& pa, const Image& image,
                                               const PortChoice& choice);

}  // namespace fabscope::mgmt
