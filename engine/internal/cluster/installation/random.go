package installation

// RandomSource is the Source of the Chart record that remembers the transforms' named random values. It belongs to no
// source, so every run that has it stores it.
const RandomSource = "the transforms' random values"
