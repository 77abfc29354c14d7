// A row of a description list, for any number of items.
#pragma once

#include <vector>

#include "base/text/units.h"
#include "page/html.h"

namespace fabscope::page {

/// Of one finding's cables, ports, hosts or pieces of evidence.
inline constexpr std::size_t kMaxItems = 50;
inline constexpr std::size_t kItemsInView = 3;

/// The first few, and the rest folded away.
template <typename Item, typename Show>
Html row_of(std::string_view title, const std::vector<Item>& items, Show show) {
  if (items.empty()) return {};
  const std::size_t in_view = items.size() == kItemsInView + 1 ? items.size() : kItemsInView;
  Html open;
  Html folded;
  for (std::size_t index = 0; index < std::min(items.size(), kMaxItems); ++index)
    (index < in_view ? open : folded).add("<li>{}</li>", show(items[index]));
  if (items.size() > kMaxItems)
    folded.add("<li>and {} more, which --json lists</li>", grouped(items.size() - kMaxItems));
  if (!folded.empty())
    folded = Html::of("<details><summary>{} more</summary><ul>{}</ul></details>",
                      grouped(items.size() - in_view), folded);
  return Html::of("<dt>{}</dt><dd><ul>{}</ul>{}</dd>", title, open, folded);
}

}  // namespace fabscope::page
