#pragma once

#include <csignal>

namespace harrow {

// Blocks every signal in this thread while it lives, so that no handler of ours runs in a new child.
class SignalBlock {
 public:
  SignalBlock();
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock();

 private:
  sigset_t before_ = {};
};

}  // namespace harrow
