#!/usr/bin/env bash
# Train the speaker-independent models that ship in the package.
corpus=           # DIR: parts of LibriSpeech, at any depth; Mini LibriSpeech and dev-clean are downloaded if not given
train_noise_dir=  # DIR: a file or a folder for each kind of training noise; babble and synthetic noise are always added
noise_dir=        # DIR: the same for the test noise; by default white noise and babble
noises=           # the kinds of test noise, joined by commas; by default all
snrs=-5,0,5,10    # signal-to-noise ratios in dB
test_size=16      # N: test on at most this many utterances; 0 for all
held_out=174,777,1993,2412,3170,3853,6295,7850  # the speakers to test on, joined by commas
classifier_steps=15000                          # N: gradient steps of the frame classifier
mixtures=4000                                   # N: random mixtures that `parts` learns from
url=https://www.openslr.org/resources           # where the corpus is downloaded from
outside=          # DIR: another system's output for data/test_noisy, named by utterance, as one more row
. "$(dirname "$0")/path.sh"
. "$utils/recipe.sh"
