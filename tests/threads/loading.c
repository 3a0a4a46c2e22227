/* A program that forks before it uses the library, and closes it while a run is under way.
 *
 * Usage: loading LIBRARY MODEL */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rknn_api.h"

#define FUNCTION(library, name) ((__typeof__(name)*)dlsym(library, #name))

static int run_and_close(const char* path, char* model, int destroys) {
  void* library = dlopen(path, RTLD_NOW);
  rknn_context context = 0;
  rknn_run_extend queued = {0, 1, 0, -1};
  return library == NULL || FUNCTION(library, rknn_init)(&context, model, 0, 0, NULL) != 0 ||
         FUNCTION(library, rknn_run)(context, NULL) != 0 ||
         FUNCTION(library, rknn_run)(context, &queued) != 0 ||
         (destroys && FUNCTION(library, rknn_destroy)(context) != 0) || dlclose(library) != 0;
}

int main(int argc, char** argv) {
  const useconds_t kTimeToCrash = 50000;
  void* library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    return EXIT_FAILURE;
  }
  const pid_t child = fork();
  dlclose(library);
  int has_failed = run_and_close(argv[1], argv[2], 1) || run_and_close(argv[1], argv[2], 0);
  usleep(kTimeToCrash);
  int status = 0;
  has_failed = has_failed || (child > 0 && waitpid(child, &status, 0) != child) || status != 0;
  return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
