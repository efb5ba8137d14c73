#include "common/expectation_file.h"
