// Reads and writes PFM images: four words of text, then floats, bottom row first. The sign of the fourth word
// gives the byte order.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "library/programs/common/files.hpp"
#include "library/programs/common/text.hpp"
#include "library/programs/diffuse/formats.hpp"

namespace backstall::diffuse {

Image decode_pfm(std::string_view file, const Progress& progress) {
  constexpr std::size_t kMaxHeaderBytes = 256;
  const std::vector<std::string_view> words = programs::split(file.substr(0, kMaxHeaderBytes), " \t\r\n");
  if (words.size() < 4 || words[0].size() != 2) throw std::runtime_error("the PFM header is incomplete");
  Image image(static_cast<std::uint64_t>(programs::parse_integer(words[1], 0, INT64_MAX)),
              static_cast<std::uint64_t>(programs::parse_integer(words[2], 0, INT64_MAX)),
              {.colour = words[0] == "PF"});
  const bool swapped = (programs::parse_number(words[3]) < 0) != (std::endian::native == std::endian::little);

  std::vector<std::byte> samples(image.width() * image.traits().channels() * sizeof(float));
  const std::size_t needed = samples.size() * image.height();
  file.remove_prefix(static_cast<std::size_t>(words[3].data() - file.data()) + words[3].size());
  file.remove_prefix(
      std::min<std::size_t>(file.size(), file.starts_with("\r\n") && file.size() >= needed + 2 ? 2 : 1));
  if (file.size() < needed)
    throw std::runtime_error(
        fmt::format("the file is cut short: it has {} bytes of pixels, not {}", file.size(), needed));
  for (std::size_t line = 0; line < image.height(); ++line) {
    progress(share(line, image.height()));
    std::ranges::copy(std::as_bytes(std::span(file.substr(line * samples.size(), samples.size()))),
                      samples.begin());
    for (auto sample = samples.begin(); swapped && sample != samples.end(); sample += sizeof(float))
      std::reverse(sample, sample + sizeof(float));
    unpack_samples(samples.data(), image.traits(), image.row(image.height() - 1 - line));
  }
  return image;
}

void encode_pfm(const Image& image, const Sink& sink, const Progress& progress) {
  const ImageTraits traits{.colour = image.traits().colour};
  sink(fmt::format("{}\n{} {}\n{}\n", traits.colour ? "PF" : "Pf", image.width(), image.height(),
                   std::endian::native == std::endian::little ? "-1.0" : "1.0"));
  std::vector<std::byte> samples(image.width() * traits.channels() * sizeof(float));
  for (std::size_t line = 0; line < image.height(); ++line) {
    progress(share(line, image.height()));
    pack_samples(image.row(image.height() - 1 - line), traits, samples.data());
    sink(programs::as_text(samples));
  }
}

}  // namespace backstall::diffuse
