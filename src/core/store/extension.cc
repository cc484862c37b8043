#include "core/store/extension.h"

#include <algorithm>
#include <memory>
#include <new>

namespace ration::internal {

Extension* Extension::Construct(void* memory, std::size_t buckets) {
  auto* extension = new (memory) Extension;
  extension->own_buckets_ = extension->buckets_ =
      static_cast<std::uint16_t>(buckets);
  extension->full_at_ = extension->own_room();
  std::uninitialized_value_construct_n(extension->full_at_, buckets);
  return extension;
}

Extension* ExtensionHeap::New(std::size_t buckets) {
  buckets = std::max<std::size_t>(buckets, 1);
  void* memory = Allocate(Extension::Bytes(buckets));
  return memory == nullptr ? nullptr : Extension::Construct(memory, buckets);
}

bool ExtensionHeap::AddBuckets(Extension& extension, std::size_t buckets) {
  auto* full_at = static_cast<Ticks*>(Allocate(buckets * sizeof(Ticks)));
  if (full_at == nullptr) return false;
  std::uninitialized_value_construct_n(full_at, buckets);
  std::copy_n(extension.full_at_, extension.buckets_, full_at);
  FreeAddedBuckets(extension);
  extension.full_at_ = full_at;
  extension.buckets_ = static_cast<std::uint16_t>(buckets);
  return true;
}

void ExtensionHeap::Delete(Extension* extension) {
  FreeAddedBuckets(*extension);
  Free(extension, Extension::Bytes(extension->own_buckets_));
}

void* ExtensionHeap::Allocate(std::size_t bytes) {
  void* memory = ::operator new(bytes, std::nothrow);
  if (memory != nullptr) bytes_.fetch_add(bytes + kOverhead, kRelaxed);
  return memory;
}

void ExtensionHeap::Free(void* memory, std::size_t bytes) {
  bytes_.fetch_sub(bytes + kOverhead, kRelaxed);
  ::operator delete(memory);
}

void ExtensionHeap::FreeAddedBuckets(Extension& extension) {
  if (extension.buckets_ != extension.own_buckets_) {
    Free(extension.full_at_, extension.buckets_ * sizeof(Ticks));
  }
}

}  // namespace ration::internal
