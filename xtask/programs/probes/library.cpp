// Deep inlining, landing pads and orphaned inlinees, from the standard library.

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static int checked(const std::string &word) {
  if (word.size() == 3)
    throw std::invalid_argument(word);
  return static_cast<int>(word.size());
}

// Runs before main.
int word_score = [] {
  std::map<std::string, int> counts;
  std::vector<std::string> words;
  for (unsigned seed = 1; words.size() < 300; seed = seed * 31 + 7)
    words.push_back(std::to_string(seed % 1500));
  std::stable_sort(words.begin(), words.end());
  for (const std::string &word : words) {
    try {
      counts[word] += checked(word);
    } catch (const std::exception &) {
      counts.erase(word);
    }
  }
  return static_cast<int>(counts.size());
}();

// In a shared object, the call for a thread-local variable is padded with prefixes.
thread_local int word_total;

int add_word(const std::string &word) { return word.empty() ? 0 : word_total += checked(word); }
