# The fixed distortion of the simulated test photos: turned by up to 15 degrees, with moderate perspective and bend,
# on kinds of desk that the `scene` preset never draws. Every value is spelled out, so a change of preset leaves it be.
#
#   dla augment real:test --config benchmarks/photo-test.yaml -n 142 --size 1280 --seed 7001 --name photo-test
preset: scene

elastic: {chance: 0.5, amount: [0.002, 0.01], length: [0.3, 0.6]}
grid: {chance: 0.25, amount: [0.001, 0.004], length: [0.4, 0.8]}
barrel: {chance: 0.5, strength: [-0.05, 0.05]}
wave: {chance: 0.5, amount: [0.002, 0.005], length: [0.5, 1.2]}
swirl: {chance: 0.25, degrees: [-3, 3]}
curl: {chance: 0.4, amount: [0.008, 0.025], reach: [0.15, 0.4], side: [-1, 1]}

flip_horizontal: {chance: 0}
flip_vertical: {chance: 0}
scale: {chance: 0}
shear: {chance: 0}
rotation: {chance: 1, degrees: [-15, 15]}
perspective: {chance: 1, x: [-0.2, 0.2], y: [-0.2, 0.2]}
frame: {chance: 1, aspect: 0.75, margin: [0.01, 0.06]}
close_up: {chance: 0.3, crop: 0}

bleed: {chance: 0}
stains: {chance: 0}
paper: {chance: 0.8, age: [0, 0.7], fade: [0.02, 0.2]}
background: {chance: 1, kinds: [tiles, terrazzo], clutter: 0}
book: {chance: 0.25, strength: [0.15, 0.5]}
shadow: {chance: 0.4, strength: [0.15, 0.45], softness: [0.01, 0.05]}
light: {chance: 1, exposure: [0.65, 1.05], uneven: [0.05, 0.35], warmth: [-0.06, 0.1]}
blur: {chance: 0.6, sigma: [0.3, 1]}
noise: {chance: 1, sigma: [1, 5]}
speckle: {chance: 0}
binarise: {chance: 0}
jpeg: {chance: 1, quality: [60, 90]}

review: {min_kept: 0.9, min_print: 5, min_scale: 0.5}
