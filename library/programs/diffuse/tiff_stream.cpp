#include "library/programs/diffuse/tiff_stream.hpp"

#include <array>
#include <stdexcept>

namespace backstall::diffuse {

std::unique_ptr<TiffStream> TiffStream::for_reading(std::string_view file) {
  auto stream = std::make_unique<TiffStream>();
  stream->bytes_ = file;
  stream->open("rm");
  return stream;
}

std::unique_ptr<TiffStream> TiffStream::for_writing(bool big) {
  auto stream = std::make_unique<TiffStream>();
  stream->open(big ? "w8" : "w");
  return stream;
}

TiffStream::~TiffStream() {
  if (tiff_ != nullptr) TIFFClose(tiff_);
}

void TiffStream::require(bool success) const {
  if (!success) throw std::runtime_error("TIFF: " + (error_.empty() ? "the file is damaged" : error_));
}

void TiffStream::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  // A damaged file can claim any size, so limit libtiff's allocations in proportion to the file's real size.
  constexpr tmsize_t kBaseAllocationLimit = 256 << 20;
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kBaseAllocationLimit + std::ssize(bytes_));
  tiff_ = TIFFClientOpenExt(
      "image", mode, this, read, write, seek, [](thandle_t) { return 0; },
      [](thandle_t handle) -> toff_t { return static_cast<TiffStream*>(handle)->bytes_.size(); }, nullptr,
      nullptr, options.get());
  require(tiff_ != nullptr);
  error_.clear();
}

tmsize_t TiffStream::read(thandle_t handle, void* bytes, tmsize_t count) {
  TiffStream& stream = *static_cast<TiffStream*>(handle);
  if (stream.position_ >= stream.bytes_.size()) return 0;
  const std::size_t copied =
      stream.bytes_.copy(static_cast<char*>(bytes), static_cast<std::size_t>(count), stream.position_);
  stream.position_ += copied;
  return static_cast<tmsize_t>(copied);
}

tmsize_t TiffStream::write(thandle_t handle, void* bytes, tmsize_t count) {
  TiffStream& stream = *static_cast<TiffStream*>(handle);
  const std::string_view given(static_cast<const char*>(bytes), static_cast<std::size_t>(count));
  try {
    stream.written_.resize(std::max(stream.written_.size(), stream.position_ + given.size()));
  } catch (const std::bad_alloc&) {
    return -1;
  }
  stream.position_ += given.copy(&stream.written_[stream.position_], given.size());
  stream.bytes_ = stream.written_;
  return count;
}

toff_t TiffStream::seek(thandle_t handle, toff_t offset, int from) {
  TiffStream& stream = *static_cast<TiffStream*>(handle);
  if (from == SEEK_CUR) offset += stream.position_;
  if (from == SEEK_END) offset += stream.bytes_.size();
  return stream.position_ = offset;
}

int TiffStream::note_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                           va_list arguments) {
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, arguments);
  std::string& error = static_cast<TiffStream*>(handle)->error_;
  if (error.empty()) error = message.data();
  return 1;
}

}  // namespace backstall::diffuse
