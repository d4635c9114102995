// One element of a string tensor. Programs have these functions inlined, so the layout is fixed:
// 24 little-endian bytes, of which the first two bits give the form, and the next the size.
#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_H_

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,   // The bytes are in the struct.
  TF_TSTR_LARGE = 1,   // It owns them, from malloc.
  TF_TSTR_OFFSET = 2,  // They lie at a distance from the struct.
  TF_TSTR_VIEW = 3,    // Others own them.
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[TF_TString_SmallCapacity + 1];
    } smll;
    struct {
      size_t size, cap;
      char* ptr;
    } large;
    struct {
      uint32_t size, offset, count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
    } view;
  } u;
} TF_TString;

static inline void TF_TString_Init(TF_TString* text) { memset(text, 0, sizeof *text); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString* text) {
  return (TF_TString_Type)(text->u.smll.size & TF_TSTR_TYPE_MASK);
}

static inline size_t TF_TString_GetSize(const TF_TString* text) {
  const TF_TString_Type form = TF_TString_GetType(text);
  if (form == TF_TSTR_SMALL) return text->u.smll.size / 4;
  return (form == TF_TSTR_OFFSET ? text->u.offset.size : text->u.view.size) / 4;
}

static inline size_t TF_TString_GetCapacity(const TF_TString* text) {
  if (TF_TString_GetType(text) == TF_TSTR_SMALL) return TF_TString_SmallCapacity;
  return TF_TString_GetType(text) == TF_TSTR_LARGE ? text->u.large.cap : 0;
}

static inline const char* TF_TString_GetDataPointer(const TF_TString* text) {
  const TF_TString_Type form = TF_TString_GetType(text);
  if (form == TF_TSTR_OFFSET) return (const char*)text + text->u.offset.offset;
  if (form == TF_TSTR_VIEW) return text->u.view.ptr;
  return form == TF_TSTR_LARGE ? text->u.large.ptr : text->u.smll.str;
}

// Leaves it empty.
static inline void TF_TString_Dealloc(TF_TString* text) {
  if (TF_TString_GetType(text) == TF_TSTR_LARGE) free(text->u.large.ptr);
  TF_TString_Init(text);
}

// Makes it own `size` bytes with room for `room`, and keeps what fits. Where the memory cannot be
// had, it gives null and changes nothing.
static inline char* TF_TString_Rehouse(TF_TString* text, size_t size, size_t room) {
  const size_t old_size = TF_TString_GetSize(text);
  TF_TString moved;
  char* bytes = moved.u.smll.str;
  TF_TString_Init(&moved);
  if (room <= TF_TString_SmallCapacity) {
    moved.u.smll.size = (uint8_t)(size * 4);
  } else {
    if (room > SIZE_MAX / 4 || !(bytes = (char*)malloc((room | 15) + 1))) return NULL;
    moved.u.large.size = size * 4 + TF_TSTR_LARGE;
    moved.u.large.cap = room | 15;
    moved.u.large.ptr = bytes;
  }
  if (old_size > 0)
    memcpy(bytes, TF_TString_GetDataPointer(text), size < old_size ? size : old_size);
  bytes[size] = '\0';
  TF_TString_Dealloc(text);
  *text = moved;
  return (char*)TF_TString_GetDataPointer(text);
}

static inline char* TF_TString_ResizeUninitialized(TF_TString* text, size_t size) {
  if (TF_TString_GetType(text) != TF_TSTR_LARGE || size > text->u.large.cap)
    return TF_TString_Rehouse(text, size, size);
  text->u.large.size = size * 4 + TF_TSTR_LARGE;
  text->u.large.ptr[size] = '\0';
  return text->u.large.ptr;
}

static inline char* TF_TString_Resize(TF_TString* text, size_t size, char fill) {
  const size_t old_size = TF_TString_GetSize(text);
  char* bytes = TF_TString_ResizeUninitialized(text, size);
  if (bytes && size > old_size) memset(bytes + old_size, fill, size - old_size);
  return bytes;
}

static inline char* TF_TString_GetMutableDataPointer(TF_TString* text) {
  return TF_TString_ResizeUninitialized(text, TF_TString_GetSize(text));
}

static inline void TF_TString_Reserve(TF_TString* text, size_t room) {
  const size_t size = TF_TString_GetSize(text);
  if (room > TF_TString_GetCapacity(text))
    TF_TString_Rehouse(text, size, room > size ? room : size);
}

static inline void TF_TString_ReserveAmortized(TF_TString* text, size_t room) {
  const size_t held = TF_TString_GetCapacity(text);
  if (room > held) TF_TString_Reserve(text, room > 2 * held ? room : 2 * held);
}

static inline void TF_TString_AppendN(TF_TString* text, const char* data, size_t size) {
  const size_t old_size = TF_TString_GetSize(text);
  char* bytes;
  TF_TString_ReserveAmortized(text, old_size + size);
  bytes = TF_TString_ResizeUninitialized(text, old_size + size);
  if (bytes && size > 0) memcpy(bytes + old_size, data, size);
}

static inline void TF_TString_Append(TF_TString* text, const TF_TString* tail) {
  TF_TString_AppendN(text, TF_TString_GetDataPointer(tail), TF_TString_GetSize(tail));
}

static inline void TF_TString_AssignView(TF_TString* text, const char* data, size_t size) {
  TF_TString_Dealloc(text);
  text->u.view.size = size * 4 + TF_TSTR_VIEW;
  text->u.view.ptr = data;
}

static inline void TF_TString_Move(TF_TString* text, TF_TString* source) {
  TF_TString taken = *source;
  if (TF_TString_GetType(source) == TF_TSTR_OFFSET)
    TF_TString_AssignView(&taken, TF_TString_GetDataPointer(source), TF_TString_GetSize(source));
  TF_TString_Init(source);
  TF_TString_Dealloc(text);
  *text = taken;
}

static inline void TF_TString_Copy(TF_TString* text, const char* data, size_t size) {
  TF_TString copy;  // `data` may lie in `text`.
  TF_TString_Init(&copy);
  TF_TString_AppendN(&copy, data, size);
  TF_TString_Move(text, &copy);
}

// Copies the bytes only where `source` owns them.
static inline void TF_TString_Assign(TF_TString* text, const TF_TString* source) {
  const char* data = TF_TString_GetDataPointer(source);
  if (TF_TString_GetCapacity(source) > 0) {
    TF_TString_Copy(text, data, TF_TString_GetSize(source));
  } else {
    TF_TString_AssignView(text, data, TF_TString_GetSize(source));
  }
}

#endif  // TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
