# Names an episode's scene and all of its randomness.
string stream  # train, validation or test
string split
uint32 seed
uint64 index
