#include "support.h"

static void CountRelease(void* data, size_t length, void* count) { ++*(int*)count; }

void Tensors(void) {
  TF_SetStatus(status, TF_NOT_FOUND, "gone");
  printf("status: %d %s\n", TF_GetCode(status), TF_Message(status));
  TF_Buffer* buffer = TF_NewBufferFromString("a\0b", 3);
  printf("buffer: %zu %c\n", buffer->length, ((const char*)TF_GetBuffer(buffer).data)[2]);
  TF_DeleteBuffer(buffer);
  printf("sizes:");
  for (int dtype = TF_FLOAT; dtype <= TF_UINT64; ++dtype) printf(" %zu", TF_DataTypeSize(dtype));
  printf("\n");

  _Alignas(64) float values[] = {1, 2, 3, 4, 5};
  for (int offset = 0; offset < 2; ++offset) {
    int released = 0;
    TF_Tensor* tensor =
        TF_NewTensor(TF_FLOAT, DIMS(2, 2), values + offset, 16, CountRelease, &released);
    printf("shared %d, released %d, bytes %zu\n", TF_TensorData(tensor) == values + offset,
           released, TF_TensorByteSize(tensor));
    TF_Tensor* bits = TF_AllocateTensor(TF_INT32, DIMS(0), 0);
    TF_TensorBitcastFrom(tensor, TF_INT32, bits, DIMS(3), status);
    ShowCode("bitcast to too few");
    TF_TensorBitcastFrom(tensor, TF_INT32, bits, DIMS(4), status);
    ShowTensor("floats", tensor);
    printf("released %d\n", released);
    ShowTensor("bits", bits);
    printf("released %d\n", released);
  }
  printf("too small: %d\n", TF_AllocateTensor(TF_FLOAT, DIMS(3), 8) == NULL);

  // The library's functions and the header's work on one layout.
  TF_TString text;
  TF_StringInit(&text);
  for (int i = 0; i < 4; ++i) {
    TF_TString_AppendN(&text, "eleven char", 11);
    printf("string: form %d, %zu %s\n", TF_StringGetType(&text), TF_StringGetSize(&text),
           TF_StringGetDataPointer(&text));
  }
  TF_StringAssignView(&text, "view", 4);
  printf("view: form %d, %s\n", TF_TString_GetType(&text), TF_TString_GetDataPointer(&text));
  TF_StringCopy(&text, "twenty-three characters", 23);
  printf("copy: form %d, %s\n", TF_TString_GetType(&text), TF_TString_GetDataPointer(&text));
  TF_TString_Dealloc(&text);
}
