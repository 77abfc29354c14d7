#include "monitor/top/screen.h"

// Its macros have names such as `move` and `erase`.
#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>
#include <unistd.h>

#include "base/os/interrupt.h"

namespace fabscope::monitor {
namespace {

constexpr int kEscape = 27;
constexpr int kRefreshMilliseconds = 250;

constexpr auto kBindings = std::to_array<std::pair<int, Key>>({
    {KEY_UP, Key::up},           {'k', Key::up},
    {KEY_DOWN, Key::down},       {'j', Key::down},
    {KEY_PPAGE, Key::page_up},   {KEY_NPAGE, Key::page_down},
    {' ', Key::page_down},       {'\n', Key::open},
    {KEY_ENTER, Key::open},      {kEscape, Key::close},
    {KEY_BACKSPACE, Key::close}, {KEY_LEFT, Key::earlier},
    {'h', Key::earlier},         {KEY_RIGHT, Key::later},
    {'l', Key::later},           {'<', Key::much_earlier},
    {'>', Key::much_later},      {KEY_HOME, Key::oldest},
    {KEY_END, Key::newest},      {'n', Key::newest},
    {'u', Key::by_utilisation},  {'e', Key::by_errors},
    {'c', Key::by_congestion},
});

void paint(const std::vector<ScreenLine>& lines) {
  constexpr std::array<attr_t, 3> kLooks{A_NORMAL, A_REVERSE, A_BOLD};
  int row = 0;
  for (const ScreenLine& line : lines) {
    wattr_set(stdscr, kLooks.at(static_cast<std::size_t>(line.style)), 0, nullptr);
    mvwaddstr(stdscr, row++, 0, line.text.c_str());
  }
  wrefresh(stdscr);
}

/// Then reading a key would return at once, for ever.
bool terminal_is_gone() {
  pollfd input{STDIN_FILENO, 0, 0};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace

Result<> show_on_terminal(Viewer& viewer, const std::function<std::string()>& notice,
                          const std::function<bool()>& is_over) {
  const std::unique_ptr<SCREEN, void (*)(SCREEN*)> screen(newterm(nullptr, stdout, stdin), [](SCREEN* ended) {
    endwin();
    delscreen(ended);
  });
  if (!screen) return fail("this terminal is not known; set TERM to one such as xterm");
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  set_escdelay(50);
  wtimeout(stdscr, kRefreshMilliseconds);
  while (!interrupted() && !is_over() && !terminal_is_gone()) {
    const Result<> read = viewer.refresh();
    std::string trouble = notice();
    if (trouble.empty() && !read) trouble = read.error().message;
    paint(viewer.frame(static_cast<std::size_t>(COLS), static_cast<std::size_t>(LINES), trouble));
    const int key = wgetch(stdscr);
    if (key == 'q') break;
    if (const auto* binding = std::ranges::find(kBindings, key, &std::pair<int, Key>::first);
        binding != kBindings.end())
      viewer.press(binding->second);
  }
  return {};
}

}  // namespace fabscope::monitor
