// Lets libtiff read and write a file that is in memory.

#pragma once

#include <tiffio.h>

#include <memory>
#include <string>
#include <string_view>

namespace backstall::diffuse {

class TiffStream {
 public:
  static std::unique_ptr<TiffStream> for_reading(std::string_view file);
  static std::unique_ptr<TiffStream> for_writing(bool big);
  TiffStream() = default;
  TiffStream(const TiffStream&) = delete;
  TiffStream& operator=(const TiffStream&) = delete;
  ~TiffStream();

  [[nodiscard]] TIFF* get() const { return tiff_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // Throws with libtiff's message unless all went well.
  void require(bool success) const;

  template <class T>
  [[nodiscard]] T field(ttag_t tag, T absent = {}) const {
    TIFFGetFieldDefaulted(tiff_, tag, &absent);
    return absent;
  }

 private:
  void open(const char* mode);
  static tmsize_t read(thandle_t handle, void* bytes, tmsize_t count);
  static tmsize_t write(thandle_t handle, void* bytes, tmsize_t count);
  static toff_t seek(thandle_t handle, toff_t offset, int from);
  static int note_error(TIFF* tiff, void* handle, const char* module, const char* format, va_list arguments);

  TIFF* tiff_ = nullptr;
  std::string written_;
  std::string_view bytes_;
  std::uint64_t position_ = 0;
  std::string error_;
};

}  // namespace backstall::diffuse
