#!/usr/bin/env bash
# The commands behind docs/studies. Each comment has the paper's figure and the CPU minutes.
# scripts/unpack_qmnist.py writes the folder qmnist.
set -euo pipefail

study() {
  repcause study "${@:2}" --out "runs/studies/$1"
  cp "runs/studies/$1"/study.* "docs/studies/$1"
}
on_images() { study "$@" --method ncinet --method reci; }
on_qmnist() {
  on_images "$1" natural --source qmnist --images qmnist --attributes qmnist/attributes.csv \
    --pair digit "$2" --architecture cnn --size 32 --epochs 15
}

on_images epochs epochs --source outfits --test 500 --epochs 25 --strength 1 --tables 2 # Figure 5; 4
on_images epochs-shapes epochs --train 1000 --test 500 --size 32 --epochs 25 --strength 1 --tables 2 # 3
on_images overfitting overfitting --source outfits --train 500 --test 500 --epochs 80 --strength 1 --tables 3 # Figure 6; 9
on_images dimension dimension --source outfits --train 1000 --test 500 --epochs 15 --values 2,8,32,128 # Figure 8; 43
on_images architecture architecture --train 640 --test 500 --size 16 --epochs 18 --strength 1 \
  --values cnn,resnet18,resnet34,resnet50 # Figure 9; 30
on_images strength strength --train 1000 --test 1000 --size 32 --epochs 15 # its stated limitation; 5
on_qmnist natural group # Table 3; 1
on_qmnist natural-ink ink # 1
study adversary adversary # Tables 2 and 4; 20
study losses losses # Figure 7; 1

for pool in fashion definitions speech; do
  repcause data pool "$pool"
done
study pools pools --method janus --method dependence
