// OpenGlScratch: the device operations of Scratch, in OpenGL.

#include "backstall/opengl_scratch.hpp"

#include <GL/glcorearb.h>

#include <algorithm>
#include <string_view>

#include "library/common/size_text.hpp"
#include "library/scratch/scratch_pool.hpp"
#include "policies/backoff.hpp"

namespace backstall {
namespace library::scratch {
namespace {

// The OpenGL functions that scratch uses, found through the caller's loader.
struct Gl {
  template <class Function>
  static Function find(const OpenGlScratch::Loader& loader, const char* name) {
    void* address = loader ? loader(name) : nullptr;
    if (address == nullptr) throw Error(std::string("OpenGL has no ") + name);
    return reinterpret_cast<Function>(address);
  }

  explicit Gl(const OpenGlScratch::Loader& loader)
      : get_error(find<PFNGLGETERRORPROC>(loader, "glGetError")),
        get_integer(find<PFNGLGETINTEGERVPROC>(loader, "glGetIntegerv")),
        get_string(find<PFNGLGETSTRINGIPROC>(loader, "glGetStringi")),
        generate(find<PFNGLGENBUFFERSPROC>(loader, "glGenBuffers")),
        destroy(find<PFNGLDELETEBUFFERSPROC>(loader, "glDeleteBuffers")),
        bind(find<PFNGLBINDBUFFERPROC>(loader, "glBindBuffer")),
        allocate(find<PFNGLBUFFERDATAPROC>(loader, "glBufferData")),
        upload(find<PFNGLBUFFERSUBDATAPROC>(loader, "glBufferSubData")),
        download(find<PFNGLGETBUFFERSUBDATAPROC>(loader, "glGetBufferSubData")),
        copy(find<PFNGLCOPYBUFFERSUBDATAPROC>(loader, "glCopyBufferSubData")),
        barrier(find<PFNGLMEMORYBARRIERPROC>(loader, "glMemoryBarrier")),
        fence(find<PFNGLFENCESYNCPROC>(loader, "glFenceSync")),
        wait(find<PFNGLCLIENTWAITSYNCPROC>(loader, "glClientWaitSync")),
        delete_fence(find<PFNGLDELETESYNCPROC>(loader, "glDeleteSync")) {
    if (std::pair(integer(GL_MAJOR_VERSION), integer(GL_MINOR_VERSION)) < std::pair(4, 3))
      throw Error("no context of OpenGL 4.3 or later is current");
    if (!has_extension("GL_ARB_sparse_buffer")) return;
    allocate_sparse = find<PFNGLBUFFERSTORAGEPROC>(loader, "glBufferStorage");
    commit = find<PFNGLBUFFERPAGECOMMITMENTARBPROC>(loader, "glBufferPageCommitmentARB");
  }

  [[nodiscard]] GLint integer(GLenum name) const {
    GLint value = 0;
    get_integer(name, &value);
    return value;
  }

  [[nodiscard]] bool has_extension(std::string_view name) const {
    for (GLint index = integer(GL_NUM_EXTENSIONS); index-- > 0;) {
      if (reinterpret_cast<const char*>(get_string(GL_EXTENSIONS, static_cast<GLuint>(index))) == name)
        return true;
    }
    return false;
  }

  PFNGLGETERRORPROC get_error;
  PFNGLGETINTEGERVPROC get_integer;
  PFNGLGETSTRINGIPROC get_string;
  PFNGLGENBUFFERSPROC generate;
  PFNGLDELETEBUFFERSPROC destroy;
  PFNGLBINDBUFFERPROC bind;
  PFNGLBUFFERDATAPROC allocate;
  PFNGLBUFFERSUBDATAPROC upload;
  PFNGLGETBUFFERSUBDATAPROC download;
  PFNGLCOPYBUFFERSUBDATAPROC copy;
  PFNGLMEMORYBARRIERPROC barrier;
  PFNGLFENCESYNCPROC fence;
  PFNGLCLIENTWAITSYNCPROC wait;
  PFNGLDELETESYNCPROC delete_fence;
  PFNGLBUFFERSTORAGEPROC allocate_sparse = nullptr;
  PFNGLBUFFERPAGECOMMITMENTARBPROC commit = nullptr;
};

constexpr GLenum kSource = GL_COPY_READ_BUFFER;
constexpr GLenum kTarget = GL_COPY_WRITE_BUFFER;

// Binds a buffer for its own lifetime, and then restores the earlier binding. For the two copy targets, the
// target's enum is also the name that queries its binding.
class Binding {
 public:
  Binding(const Gl& gl, GLenum target, GLuint buffer)
      : gl_(gl), target_(target), earlier_(static_cast<GLuint>(gl.integer(target))) {
    gl.bind(target, buffer);
  }
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() { gl_.bind(target_, earlier_); }

 private:
  const Gl& gl_;
  GLenum target_;
  GLuint earlier_;
};

// NVIDIA's driver 580 keeps the memory of a deleted buffer, but returns the decommitted pages of a sparse
// buffer to the system. Storage is therefore sparse where the driver allows it. Only a GPU shows the memory
// that is kept: run examples/gl/orphaned-buffers with the argument `finish`.
class GlStorage : public Storage {
 public:
  GlStorage(const Gl& gl, std::uint64_t bytes) : gl_(gl), bytes_(static_cast<GLsizeiptr>(bytes)) {
    gl.generate(1, &buffer_);
    const Binding binding(gl, kTarget, buffer_);
    if (gl.commit != nullptr) {
      gl.allocate_sparse(kTarget, bytes_, nullptr, GL_SPARSE_STORAGE_BIT_ARB | GL_DYNAMIC_STORAGE_BIT);
      gl.commit(kTarget, 0, bytes_, GL_TRUE);
    } else {
      gl.allocate(kTarget, bytes_, nullptr, GL_DYNAMIC_COPY);
    }
  }
  GlStorage(const GlStorage&) = delete;
  GlStorage& operator=(const GlStorage&) = delete;

  ~GlStorage() override { gl_.destroy(1, &buffer_); }

  void decommit() override {
    if (gl_.commit == nullptr) return;
    const Binding binding(gl_, kTarget, buffer_);
    gl_.commit(kTarget, 0, bytes_, GL_FALSE);
  }

  [[nodiscard]] GLuint buffer() const { return buffer_; }

  void upload(std::uint64_t offset, std::span<const std::byte> bytes) override {
    const Binding binding(gl_, kTarget, buffer_);
    gl_.upload(kTarget, static_cast<GLintptr>(offset), std::ssize(bytes), bytes.data());
  }

  void download(std::uint64_t offset, std::span<std::byte> bytes) override {
    const Binding binding(gl_, kSource, buffer_);
    gl_.download(kSource, static_cast<GLintptr>(offset), std::ssize(bytes), bytes.data());
  }

  void copy_from(const Storage& source, std::uint64_t from, std::uint64_t to, std::uint64_t bytes) override {
    const Binding source_binding(gl_, kSource, static_cast<const GlStorage&>(source).buffer_);
    const Binding target_binding(gl_, kTarget, buffer_);
    gl_.copy(kSource, kTarget, static_cast<GLintptr>(from), static_cast<GLintptr>(to),
             static_cast<GLsizeiptr>(bytes));
  }

 private:
  const Gl& gl_;
  GLsizeiptr bytes_;
  GLuint buffer_ = 0;
};

class GlScratchDevice : public ScratchDevice {
 public:
  explicit GlScratchDevice(const OpenGlScratch::Loader& loader)
      : gl_(loader),
        granularity_(static_cast<std::uint64_t>(std::max(
            {gl_.integer(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
             gl_.integer(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT), gl_.integer(GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT),
             gl_.commit != nullptr ? gl_.integer(GL_SPARSE_BUFFER_PAGE_SIZE_ARB) : 1}))) {}

  [[nodiscard]] std::uint64_t granularity() const override { return granularity_; }
  [[nodiscard]] std::uint64_t max_allocation() const override { return PTRDIFF_MAX; }

  std::unique_ptr<Storage> allocate(std::uint64_t bytes) override {
    auto storage = std::make_unique<GlStorage>(gl_, bytes);
    if (const GLenum error = gl_.get_error(); error != GL_NO_ERROR) {
      storage.reset();
      gl_.get_error();
      throw Error(error == GL_OUT_OF_MEMORY
                      ? "cannot allocate " + size_text(bytes) + " on the device: GL_OUT_OF_MEMORY"
                      : "OpenGL has error " + std::to_string(error) + " at an allocation, or before",
                  static_cast<int>(error));
    }
    return storage;
  }

  // The next command may use a block in any way: as storage, as vertices, or as its own parameters.
  void barrier() override { gl_.barrier(GL_ALL_BARRIER_BITS); }

  void finish() override {
    GLsync fence = gl_.fence(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    GLenum status = GL_WAIT_FAILED;
    policies::sleep_until({}, [&] {
      status = gl_.wait(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 0);
      return status != GL_TIMEOUT_EXPIRED;
    });
    gl_.delete_fence(fence);
    if (status == GL_WAIT_FAILED)
      throw Error("cannot wait for OpenGL's commands", static_cast<int>(gl_.get_error()));
  }

 private:
  Gl gl_;
  std::uint64_t granularity_;
};

}  // namespace
}  // namespace library::scratch

OpenGlScratch::OpenGlScratch(const Loader& get_proc_address, std::uint64_t budget)
    : Scratch(std::make_shared<Pool>(std::make_unique<library::scratch::GlScratchDevice>(get_proc_address),
                                     budget)) {}

std::vector<BufferRange> OpenGlScratch::pass(const std::vector<Use>& uses) {
  std::vector<BufferRange> ranges;
  for (const Place* place : begin_pass(uses)) {
    // At the exact size, an unsized array in a shader has the length that was asked for.
    const std::size_t size = place->size != 0 ? place->size : footprint(0);
    ranges.push_back({static_cast<const library::scratch::GlStorage&>(*place->chunk->storage).buffer(),
                      static_cast<std::ptrdiff_t>(place->offset), static_cast<std::ptrdiff_t>(size)});
  }
  return ranges;
}

}  // namespace backstall
